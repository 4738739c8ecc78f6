#include "qtrtrace/table_builder.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"

namespace qtrtrace {
namespace {

constexpr uint8_t BitOf(size_t row) { return static_cast<uint8_t>(1U << (row % 8)); }

// With room for the rows, in pages that exist. For a sink that keeps its batches, the faults of new
// pages would otherwise cost half as much as a replay.
TableBatch EmptyBatch(const TableSchema& schema, size_t rows) {
  const auto make_room = [rows](auto& values) {
    values.resize(rows);
    values.clear();
  };
  TableBatch batch;
  for (const Column& column : schema.columns) {
    ColumnData& data = batch.columns.emplace_back();
    if (column.type == ColumnType::kInteger) make_room(data.integers);
    if (column.type == ColumnType::kReal) make_room(data.reals);
    if (column.type == ColumnType::kName) make_room(data.codes);
  }
  return batch;
}

}  // namespace

struct TableBuilder::ColumnState {
  absl::flat_hash_map<std::string, int32_t> codes;
  StringArray names;
  std::shared_ptr<const StringArray> published;
  size_t bool_count = 0;
};

TableBuilder::TableBuilder(TableSchema schema, TableSink& sink)
    : schema_(std::move(schema)),
      sink_(sink),
      status_(sink.Begin(schema_)),
      states_(schema_.columns.size()) {
  batch_.columns.resize(schema_.columns.size());
}

TableBuilder::~TableBuilder() = default;

void TableBuilder::Add(bool value) {
  std::vector<uint8_t>& bools = Next().bools;
  bools.resize(batch_.rows / 8 + 1);
  if (value) bools.back() |= BitOf(batch_.rows);
  ++states_[next_column_ - 1].bool_count;
}

void TableBuilder::Add(std::string_view text) {
  ColumnData& data = Next();
  if (schema_.columns[next_column_ - 1].type == ColumnType::kName) {
    data.codes.push_back(Intern(next_column_ - 1, text).code);
  } else {
    constexpr size_t kMostTextBytes = size_t{16} << 20;
    data.texts.Append(text);
    if (data.texts.bytes.size() > kMostTextBytes) row_limit_ = 0;
  }
}

void TableBuilder::Add(std::nullopt_t /*null*/) {
  if (next_column_ == batch_.columns.size()) FailRow();
  ColumnData& data = batch_.columns[next_column_];
  ++data.null_count;
  data.validity.resize(batch_.rows / 8 + 1, 0xff);
  data.validity.back() &= ~BitOf(batch_.rows);
  switch (schema_.columns[next_column_].type) {
    case ColumnType::kInteger:
      return Add(0);
    case ColumnType::kReal:
      return Add(0.0);
    case ColumnType::kBool:
      return Add(false);
    case ColumnType::kName:
      return Add(NameCode{});
    case ColumnType::kText:
      return Add("");
  }
}

NameCode TableBuilder::Intern(size_t column, std::string_view name) {
  ColumnState& state = states_.at(column);
  const auto [entry, added] =
      state.codes.try_emplace(absl::string_view(name.data(), name.size()), state.codes.size());
  if (added) state.names.Append(name);
  return {entry->second};
}

void TableBuilder::FailRow() {
  status_.Update(absl::InternalError("a row does not have one value for each column"));
  next_column_ = 0;
}

void TableBuilder::Flush() {
  row_limit_ = kBatchRows;
  for (size_t i = 0; i < batch_.columns.size(); ++i) {
    ColumnData& data = batch_.columns[i];
    ColumnState& state = states_[i];
    // In the order of ColumnType.
    const size_t counts[] = {data.integers.size(), data.reals.size(),
                             std::exchange(state.bool_count, 0), data.codes.size(),
                             data.texts.size()};
    if (counts[static_cast<int>(schema_.columns[i].type)] != batch_.rows) {
      status_.Update(absl::InternalError(
          absl::StrCat("column ", schema_.columns[i].name, " got a value of the wrong type")));
    }
    if (data.null_count != 0) data.validity.resize((batch_.rows + 7) / 8, 0xff);
    if (schema_.columns[i].type != ColumnType::kName) continue;
    if (!state.published || state.published->size() != state.names.size()) {
      state.published = std::make_shared<const StringArray>(state.names);
    }
    data.dictionary = state.published;
  }
  TableBatch next = spare_.valid() ? spare_.get()
                                   : TableBatch{.columns = std::vector<ColumnData>(states_.size())};
  if (batch_.rows == kBatchRows)
    spare_ = std::async(std::launch::async, EmptyBatch, std::cref(schema_), kBatchRows);
  std::swap(batch_, next);
  if (status_.ok()) status_ = sink_.Write(std::move(next));
}

absl::Status TableBuilder::Finish() {
  if (batch_.rows != 0) Flush();
  if (status_.ok()) status_ = sink_.End();
  return status_;
}

}  // namespace qtrtrace
