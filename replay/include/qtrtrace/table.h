// The one result type: typed columns, streamed in batches whose buffers have Arrow's layout.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "qtrtrace/api.h"

namespace qtrtrace {

enum class ColumnType : uint8_t {
  kInteger,  // Arrow int64.
  kReal,     // Arrow float64.
  kBool,     // Arrow boolean.
  kName,     // Text that repeats: Arrow dictionary of int32 to large_utf8.
  kText,     // Arrow large_utf8.
};

// Only the text table scales numbers by their unit; other formats give them as they are.
enum class Unit : uint8_t {
  kNone,  // Such as an id, a position or a line: shown digit for digit.
  kCount,
  kBytes,
  kNanos,
  kPercent,  // From 0 to 100.
};

// What a text table does with a column when it is too wide for the terminal.
enum class Need : uint8_t {
  kMinor,  // Leaves it out first.
  kUsual,  // Leaves it out next, from the right.
  kVital,  // Keeps it, as it does the first column, and the first figure if none is vital.
};

struct Column {
  std::string name;
  ColumnType type = ColumnType::kInteger;
  Unit unit = Unit::kNone;
  Need need = Need::kUsual;
};

struct TableSchema {
  std::vector<Column> columns;
  bool single_row = false;  // Shown as one record: a JSON object, or one line a column.
};

struct StringArray {
  std::vector<int64_t> offsets = {0};
  std::string bytes;

  size_t size() const { return offsets.size() - 1; }
  std::string_view operator[](size_t i) const {
    return std::string_view(bytes).substr(offsets[i], offsets[i + 1] - offsets[i]);
  }
  void Append(std::string_view text) {
    bytes += text;
    offsets.push_back(static_cast<int64_t>(bytes.size()));
  }
};

// One column of one batch. Only its type's buffers are filled, and a null takes a place in them.
// Bitmaps start at the least significant bit.
struct ColumnData {
  bool IsNull(size_t row) const {
    return null_count != 0 && (validity[row / 8] >> (row % 8) & 1) == 0;
  }

  size_t null_count = 0;
  std::vector<uint8_t> validity;  // Empty if there is no null.
  std::vector<int64_t> integers;
  std::vector<double> reals;
  std::vector<uint8_t> bools;  // A bitmap.
  StringArray texts;
  std::vector<int32_t> codes;
  // Distinct names. A later batch's dictionary begins with the earlier one's.
  std::shared_ptr<const StringArray> dictionary;
};

// One value; std::monostate is null. Text points into its batch.
using Cell = std::variant<std::monostate, int64_t, double, bool, std::string_view>;

struct QTR_API TableBatch {
  size_t rows = 0;
  std::vector<ColumnData> columns;

  Cell At(const TableSchema& schema, size_t row, size_t column) const;
};

// Receives Begin, any number of batches, then End; or nothing more once something has failed.
// Notes may come at any time, also when there is no table.
class QTR_API TableSink {
 public:
  virtual ~TableSink() = default;

  virtual absl::Status Begin(const TableSchema& schema) = 0;
  virtual absl::Status Write(TableBatch batch) = 0;
  virtual absl::Status End() = 0;
  // A sentence that qualifies the result, such as that the trace was cut.
  virtual void Note(std::string_view note) = 0;
  // Whether a person reads the rows, so that a ranking should show only its top by default.
  virtual bool is_for_reading() const { return false; }
};

// A sink that keeps everything.
class QTR_API Table final : public TableSink {
 public:
  absl::Status Begin(const TableSchema& schema) override;
  absl::Status Write(TableBatch batch) override;
  absl::Status End() override { return absl::OkStatus(); }
  void Note(std::string_view note) override { notes_.emplace_back(note); }

  const TableSchema& schema() const { return schema_; }
  const std::vector<TableBatch>& batches() const { return batches_; }
  const std::vector<std::string>& notes() const { return notes_; }
  size_t rows() const { return rows_; }

  // For tests and small tables. Null if there is no such row or column.
  Cell At(size_t row, std::string_view column) const;
  // T is one of Cell's alternatives. Empty if the cell holds another.
  template <typename T>
  std::optional<T> Get(size_t row, std::string_view column) const {
    const Cell cell = At(row, column);
    const T* value = std::get_if<T>(&cell);
    return value ? std::optional<T>(*value) : std::nullopt;
  }

  // Sends the notes and the table to another sink.
  absl::Status CopyTo(TableSink& sink) const;

 private:
  TableSchema schema_;
  std::vector<TableBatch> batches_;
  std::vector<std::string> notes_;
  size_t rows_ = 0;
};

}  // namespace qtrtrace
