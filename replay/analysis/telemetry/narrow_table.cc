#include "replay/analysis/telemetry/narrow_table.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "qtrtrace/status_macros.h"

namespace qtrtrace::telemetry {

absl::Status WriteNarrowed(const Table& table, std::initializer_list<std::string_view> minor,
                           TableSink& sink) {
  if (!sink.is_for_reading()) return table.CopyTo(sink);
  TableSchema schema;
  std::vector<TableBatch> batches;
  for (const TableBatch& batch : table.batches()) batches.push_back({batch.rows});
  for (size_t i = 0; i < table.schema().columns.size(); ++i) {
    const Column& column = table.schema().columns[i];
    size_t nulls = 0;
    for (const TableBatch& batch : table.batches()) nulls += batch.columns[i].null_count;
    if (std::ranges::count(minor, column.name) > 0 || (nulls > 0 && nulls == table.rows()))
      continue;
    schema.columns.push_back(column);
    for (size_t b = 0; b < batches.size(); ++b) {
      batches[b].columns.push_back(table.batches()[b].columns[i]);
    }
  }
  QTR_RETURN_IF_ERROR(sink.Begin(schema));
  for (TableBatch& batch : batches) QTR_RETURN_IF_ERROR(sink.Write(std::move(batch)));
  return sink.End();
}

}  // namespace qtrtrace::telemetry
