#include "qtrtrace/table_writers.h"

#include <algorithm>
#include <array>
#include <charconv>
#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>
#include <vector>

#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "replay/table/background_sink.h"
#include "replay/table/text_layout.h"

namespace qtrtrace {
namespace {

std::string AsPrinted(std::string_view text) { return FormatCell(text, Unit::kNone); }

class StreamWriter : public TableSink {
 public:
  StreamWriter(std::ostream& out, std::ostream& notes) : out_(out), notes_(notes) {}

  absl::Status Begin(const TableSchema& schema) final {
    schema_ = schema;
    return absl::OkStatus();
  }
  absl::Status Write(TableBatch batch) final {
    text_.clear();
    Format(batch, text_);
    rows_ += batch.rows;
    return Emit();
  }
  absl::Status End() final {
    text_.clear();
    if (rows_ == 0) Format({}, text_);
    Close(text_);
    const absl::Status status = Emit();
    if (const std::string note = LastNote(); status.ok() && !note.empty()) Note(note);
    return status;
  }
  void Note(std::string_view note) final { notes_ << "note: " << AsPrinted(note) << std::endl; }

 protected:
  // While rows() is 0 it also writes the heading, so that a failure leaves no empty table.
  virtual void Format(const TableBatch& batch, std::string& out) = 0;
  virtual void Close(std::string& /*out*/) {}
  virtual std::string LastNote() const { return ""; }

  const TableSchema& schema() const { return schema_; }
  size_t rows() const { return rows_; }

 private:
  absl::Status Emit() {
    out_ << text_ << std::flush;
    return out_ ? absl::OkStatus()
                : absl::UnavailableError("cannot write the output; is the disk full?");
  }

  std::ostream& out_;
  std::ostream& notes_;
  TableSchema schema_;
  size_t rows_ = 0;
  std::string text_;
};

class TextWriter final : public StreamWriter {
 public:
  TextWriter(std::ostream& out, std::ostream& notes, TextWidth width)
      : StreamWriter(out, notes), width_(width) {}

  bool is_for_reading() const override { return true; }

 private:
  void Format(const TableBatch& batch, std::string& out) override {
    const std::vector<Column>& columns = schema().columns;
    if (schema().single_row && batch.rows == 1) return FormatRecord(batch, out);
    TextLayout::Cells cells(columns.size());
    for (size_t i = 0; i < columns.size(); ++i) {
      for (size_t row = 0; row < batch.rows; ++row) {
        cells[i].push_back(FormatCell(batch.At(schema(), row, i), columns[i].unit));
      }
    }
    if (!layout_) layout_.emplace(columns, width_, cells);
    layout_->Append(std::move(cells), out);
  }

  std::string LastNote() const override { return layout_ ? layout_->Note() : ""; }

  void FormatRecord(const TableBatch& batch, std::string& out) const {
    size_t width = 0;
    for (const Column& column : schema().columns) width = std::max(width, column.name.size());
    for (size_t i = 0; i < schema().columns.size(); ++i) {
      const Column& column = schema().columns[i];
      absl::StrAppendFormat(&out, "%-*s  %s", width, AsPrinted(column.name),
                            FormatCell(batch.At(schema(), 0, i), column.unit));
      EndLine(out);
    }
  }

  static void EndLine(std::string& out) {
    out.erase(out.find_last_not_of(' ') + 1);
    out += '\n';
  }

  TextWidth width_;
  std::optional<TextLayout> layout_;
};

// The formats for programs: numbers as they are, and each distinct name quoted once.
class DataWriter : public StreamWriter {
 public:
  DataWriter(std::ostream& out, std::ostream& notes, std::string_view null)
      : StreamWriter(out, notes), null_(null) {}

 protected:
  virtual std::string Quote(std::string_view text) const = 0;

  // Each cell follows its column's prefix, and each row ends with `row_end`.
  void AppendRows(const TableBatch& batch, std::span<const std::string> prefixes, char row_end,
                  std::string& out) {
    if (batch.rows == 0) return;
    constexpr size_t kNumberBytes = 32;
    size_t most_bytes = 1;
    columns_.resize(batch.columns.size());
    for (size_t i = 0; i < columns_.size(); ++i) {
      QuoteTexts(batch.columns[i], columns_[i]);
      most_bytes += prefixes[i].size() + std::max(columns_[i].longest, kNumberBytes);
    }
    std::string line(most_bytes, ' ');
    for (size_t row = 0; row < batch.rows; ++row) {
      char* end = line.data();
      for (size_t i = 0; i < columns_.size(); ++i) {
        for (const char letter : prefixes[i]) *end++ = letter;
        const ColumnData& data = batch.columns[i];
        const ColumnType type = schema().columns[i].type;
        std::string_view text;
        if (data.IsNull(row) || (type == ColumnType::kReal && !std::isfinite(data.reals[row]))) {
          text = null_;
        } else if (type == ColumnType::kInteger) {
          end = std::to_chars(end, end + kNumberBytes, data.integers[row]).ptr;
          continue;
        } else if (type == ColumnType::kReal) {
          end = std::to_chars(end, end + kNumberBytes, data.reals[row]).ptr;
        } else if (type == ColumnType::kBool) {
          text = std::get<bool>(batch.At(schema(), row, i)) ? "true" : "false";
        } else {
          text = columns_[i].texts[type == ColumnType::kName ? data.codes[row] : row];
        }
        end += text.copy(end, text.size());
      }
      *end++ = row_end;
      out.append(line.data(), end - line.data());
    }
  }

 private:
  struct QuotedColumn {
    StringArray texts;  // The dictionary so far, or the batch's texts.
    size_t longest = 0;
  };

  void QuoteTexts(const ColumnData& data, QuotedColumn& quoted) const {
    if (data.dictionary == nullptr) quoted = {};
    const StringArray& texts = data.dictionary != nullptr ? *data.dictionary : data.texts;
    for (size_t i = quoted.texts.size(); i < texts.size(); ++i) {
      quoted.texts.Append(Quote(texts[i]));
      quoted.longest = std::max(quoted.longest, quoted.texts[i].size());
    }
  }

  std::string_view null_;
  std::vector<QuotedColumn> columns_;
};

class CsvWriter final : public DataWriter {
 public:
  CsvWriter(std::ostream& out, std::ostream& notes) : DataWriter(out, notes, "") {}

 private:
  std::string Quote(std::string_view text) const override {
    const std::string field = (text.find_first_of("=+-@\t\r") == 0 ? "'" : "") + std::string(text);
    if (field.find_first_of(",;\"\t\r\n") == std::string::npos) return field;
    return '"' + absl::StrReplaceAll(field, {{"\"", "\"\""}}) + '"';
  }

  void Format(const TableBatch& batch, std::string& out) override {
    const size_t count = schema().columns.size();
    for (size_t i = 0; i < count && rows() == 0; ++i) {
      out += Quote(schema().columns[i].name) + (i + 1 == count ? '\n' : ',');
    }
    std::vector<std::string> separators(count, ",");
    if (count != 0) separators.front().clear();
    AppendRows(batch, separators, '\n', out);
  }
};

class JsonWriter final : public DataWriter {
 public:
  JsonWriter(std::ostream& out, std::ostream& notes) : DataWriter(out, notes, "null") {}

 private:
  std::string Quote(std::string_view text) const override {
    return nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }

  void Format(const TableBatch& batch, std::string& out) override {
    const std::string row_start = schema().single_row ? "{" : ",\n{";
    std::vector<std::string> keys;
    for (const Column& column : schema().columns) {
      keys.push_back((keys.empty() ? row_start : ", ") + Quote(column.name) + ": ");
    }
    AppendRows(batch, keys, '}', out);
    if (rows() == 0 && !schema().single_row) out.replace(0, 1, "[");
  }

  void Close(std::string& out) override {
    if (schema().single_row) {
      out += rows() == 0 ? "{}\n" : "\n";
    } else {
      out += rows() == 0 ? "]\n" : "\n]\n";
    }
  }
};

}  // namespace

std::unique_ptr<TableSink> MakeTableWriter(TableFormat format, std::ostream& out,
                                           std::ostream& notes, TextWidth width) {
  if (format == TableFormat::kCsv) return std::make_unique<BackgroundSink<CsvWriter>>(out, notes);
  if (format == TableFormat::kJson) return std::make_unique<BackgroundSink<JsonWriter>>(out, notes);
  return std::make_unique<BackgroundSink<TextWriter>>(out, notes, width);
}

}  // namespace qtrtrace
