#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <future>
#include <memory>
#include <optional>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "qtrtrace/api.h"
#include "qtrtrace/table.h"

namespace qtrtrace {

// A name already in a column's dictionary. Adding one costs no lookup.
struct NameCode {
  int32_t code = 0;
};

// Fills a table row by row and streams it to a sink.
//
//   TableBuilder table({{{"type", ColumnType::kName}, {"bytes", ColumnType::kInteger,
//                                                      Unit::kBytes}}}, sink);
//   table.AddRow("int[]", 4096);
//   return table.Finish();
//
// The first error is kept and later rows are dropped. A value of the wrong type is such an error.
class QTR_API TableBuilder {
 public:
  TableBuilder(TableSchema schema, TableSink& sink);
  ~TableBuilder();

  // Takes one value a column: an integer, double, bool, text, NameCode, std::nullopt, or an
  // optional of these.
  template <typename... Values>
  void AddRow(const Values&... values) {
    (Add(values), ...);
    EndRow();
  }

  // The same, cell by cell.
  template <std::integral T>
  void Add(T value) {
    Next().integers.push_back(static_cast<int64_t>(value));
  }
  void Add(double value) { Next().reals.push_back(value); }
  void Add(NameCode name) { Next().codes.push_back(name.code); }
  void Add(bool value);
  void Add(std::string_view text);
  void Add(const char* text) { Add(std::string_view(text)); }
  void Add(std::nullopt_t null);
  template <typename T>
  void Add(const std::optional<T>& value) {
    value ? Add(*value) : Add(std::nullopt);
  }
  void EndRow() {
    if (next_column_ != batch_.columns.size()) FailRow();
    next_column_ = 0;
    if (++batch_.rows >= row_limit_) Flush();
  }

  NameCode Intern(size_t column, std::string_view name);

  // A long computation should stop once this is an error: the reader may have gone.
  const absl::Status& status() const { return status_; }
  absl::Status Finish();

 private:
  static constexpr size_t kBatchRows = size_t{1} << 16;
  struct ColumnState;

  ColumnData& Next() {
    if (next_column_ == batch_.columns.size()) FailRow();
    return batch_.columns[next_column_++];
  }
  void FailRow();
  void Flush();

  TableSchema schema_;
  TableSink& sink_;
  absl::Status status_;
  TableBatch batch_;
  size_t next_column_ = 0;
  size_t row_limit_ = kBatchRows;  // Long texts end a batch sooner.
  std::vector<ColumnState> states_;
  std::future<TableBatch> spare_;
};

}  // namespace qtrtrace
