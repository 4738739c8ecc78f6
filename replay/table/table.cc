#include "qtrtrace/table.h"

#include <algorithm>
#include <utility>

#include "qtrtrace/status_macros.h"

namespace qtrtrace {

Cell TableBatch::At(const TableSchema& schema, size_t row, size_t column) const {
  const ColumnData& data = columns[column];
  if (data.IsNull(row)) return {};
  switch (schema.columns[column].type) {
    case ColumnType::kInteger:
      return data.integers[row];
    case ColumnType::kReal:
      return data.reals[row];
    case ColumnType::kBool:
      return (data.bools[row / 8] >> (row % 8) & 1) != 0;
    case ColumnType::kName:
      return (*data.dictionary)[data.codes[row]];
    case ColumnType::kText:
      return data.texts[row];
  }
  return {};
}

absl::Status Table::Begin(const TableSchema& schema) {
  schema_ = schema;
  return absl::OkStatus();
}

absl::Status Table::Write(TableBatch batch) {
  rows_ += batch.rows;
  batches_.push_back(std::move(batch));
  return absl::OkStatus();
}

Cell Table::At(size_t row, std::string_view column) const {
  const auto found = std::ranges::find(schema_.columns, column, &Column::name);
  if (found == schema_.columns.end()) return {};
  for (const TableBatch& batch : batches_) {
    if (row < batch.rows) return batch.At(schema_, row, found - schema_.columns.begin());
    row -= batch.rows;
  }
  return {};
}

absl::Status Table::CopyTo(TableSink& sink) const {
  for (const std::string& note : notes_) sink.Note(note);
  QTR_RETURN_IF_ERROR(sink.Begin(schema_));
  for (const TableBatch& batch : batches_) QTR_RETURN_IF_ERROR(sink.Write(batch));
  return sink.End();
}

}  // namespace qtrtrace
