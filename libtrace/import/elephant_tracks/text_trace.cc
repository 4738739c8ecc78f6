#include "libtrace/import/elephant_tracks/text_trace.h"

#include <array>
#include <future>
#include <span>
#include <utility>

#include "absl/strings/str_cat.h"
#include "libtrace/import/common/worker.h"
#include "libtrace/import/elephant_tracks/catalog.h"
#include "libtrace/import/elephant_tracks/name_files.h"
#include "libtrace/import/elephant_tracks/translator.h"
#include "libtrace/platform/file.h"
#include "qtrtrace/status_macros.h"

namespace qtrtrace::import {
namespace et {
namespace {

constexpr size_t kEventsPerChunk = size_t{1} << 18;
// Real traces of Elephant Tracks 2 have one spliced line in 2,500.
constexpr uint64_t kFreeBadLines = 10;
constexpr uint64_t kLinesPerBadLine = 100;

// Holds event chunks back, because a type's fields are known only at the end of the text.
class ChunkSpool {
 public:
  explicit ChunkSpool(File file) : file_(std::move(file)) {}

  absl::Status Add(EventBatch& events) {
    if (events.size() == 0) return absl::OkStatus();
    QTR_ASSIGN_OR_RETURN(const EncodedChunk chunk, encoder_.Encode(events.columns()));
    events.Clear();
    sizes_.push_back(chunk.bytes.size());
    return file_.Append(std::as_bytes(std::span(chunk.bytes)));
  }

  absl::Status CopyTo(TraceWriter& writer) {
    EncodedChunk chunk;
    uint64_t offset = 0;
    for (const size_t size : sizes_) {
      chunk.bytes.resize(size);
      QTR_RETURN_IF_ERROR(file_.Read(offset, std::as_writable_bytes(std::span(chunk.bytes))));
      QTR_RETURN_IF_ERROR(writer.Write(chunk));
      offset += size;
    }
    return absl::OkStatus();
  }

 private:
  EventEncoder encoder_;
  File file_;
  std::vector<size_t> sizes_;
};

// The next lines, each with its '\n'.
void ReadEndedLines(Input& input, std::string& lines) {
  lines = input.NextLines();
  if (!lines.empty() && !lines.ends_with('\n')) lines += '\n';
}

absl::Status Preview(const TextTrace& trace, Translator& translator) {
  std::error_code unreadable;
  if (!std::filesystem::is_regular_file(trace.path, unreadable)) {
    return absl::FailedPreconditionError("this dialect is read twice, so save it to a file first");
  }
  QTR_ASSIGN_OR_RETURN(const auto input, Input::Open(trace.path));
  Record record;
  for (std::string lines; ReadEndedLines(*input, lines), !lines.empty();) {
    for (const char* at = lines.data(); at != lines.data() + lines.size();) {
      if (*at == 'M' || *at == 'E' || *at == 'U' || *at == 'W') {
        at = static_cast<const char*>(rawmemchr(at, '\n')) + 1;
        continue;
      }
      at = ParseRecord<10>(at, record);
      if ((IsAllocation(record.letter) || record.letter == 'D') && trace.layout.Fits(record)) {
        translator.Preview(record);
      }
    }
  }
  translator.EndPreview();
  return absl::OkStatus();
}

// Some lines with a record for each. One that does not fit the layout has the letter '?'.
struct ParsedLines {
  std::string text;
  std::vector<Record> records;
  size_t count = 0;  // Of those in use.
};

template <unsigned kBase>
void ParseNextLines(const Layout& layout, Input& input, ParsedLines& lines) {
  ReadEndedLines(input, lines.text);
  size_t count = 0;
  const char* const end = lines.text.data() + lines.text.size();
  for (const char* at = lines.text.data(); at != end; ++count) {
    if (count == lines.records.size()) lines.records.emplace_back();
    Record& record = lines.records[count];
    at = ParseRecord<kBase>(at, record);
    if (record.letter != 0 && !layout.Fits(record)) record.letter = '?';
  }
  lines.count = count;
}

template <unsigned kBase>
absl::Status TranslateAll(const Layout& layout, Input& input, Translator& translator,
                          ChunkSpool& spool, Losses& losses) {
  Flaws bad_lines;
  uint64_t line = 0;
  std::array<ParsedLines, 4> buffers;
  std::array<std::future<void>, buffers.size()> parsed;
  Worker parser;
  const auto parse_into = [&](size_t i) {
    parsed[i] = parser.Start([&, i] { ParseNextLines<kBase>(layout, input, buffers[i]); });
  };
  for (size_t i = 0; i < buffers.size(); ++i) parse_into(i);
  for (size_t i = 0; parsed[i].get(), buffers[i].count != 0; i = (i + 1) % buffers.size()) {
    for (const Record& record : std::span(buffers[i].records).first(buffers[i].count)) {
      ++line;
      if (record.letter == '?' || (record.letter != 0 && !translator.Translate(record, line))) {
        bad_lines.Add(line);
      }
    }
    parse_into(i);
    if (bad_lines.count > kFreeBadLines + line / kLinesPerBadLine) {
      return absl::DataLossError(absl::StrCat(
          bad_lines.count, " of its first ", line, " lines are no records of ",
          std::string(NameOf(layout.dialect)), ", the first being line ", bad_lines.first_place,
          "; if it has another dialect, name that with --dialect"));
    }
    if (translator.events().size() >= kEventsPerChunk) {
      QTR_RETURN_IF_ERROR(spool.Add(translator.events()));
    }
  }
  bad_lines.Report("unreadable lines", "line", losses);
  return absl::OkStatus();
}

}  // namespace
}  // namespace et

absl::Status ImportTextTrace(const TextTrace& trace, Input& input, TraceWriter& writer,
                             Losses& losses) {
  const bool is_et1 = trace.layout.dialect == TextDialect::kEt1;
  const auto name_files =
      trace.name_files.empty() ? et::FindNameFiles(trace.path, is_et1) : trace.name_files;
  et::NameTables names;
  QTR_RETURN_IF_ERROR(et::ReadNameFiles(name_files, names, losses));

  et::Catalog catalog(trace.layout, names);
  et::Translator translator(trace.layout, catalog);
  QTR_ASSIGN_OR_RETURN(File file, File::CreateTemporary());
  et::ChunkSpool spool(std::move(file));
  if (is_et1) {
    QTR_RETURN_IF_ERROR(et::TranslateAll<16>(trace.layout, input, translator, spool, losses));
  } else {
    QTR_RETURN_IF_ERROR(et::Preview(trace, translator));
    QTR_RETURN_IF_ERROR(et::TranslateAll<10>(trace.layout, input, translator, spool, losses));
  }
  std::vector<std::string> limits;
  QTR_RETURN_IF_ERROR(translator.Finish(limits));
  QTR_RETURN_IF_ERROR(spool.Add(translator.events()));
  if (name_files.empty())
    limits.emplace_back("its name files were not found, so ids stand for names");

  Definitions& definitions = catalog.definitions();
  for (std::string& limit : limits) {
    definitions.gaps.push_back({definitions.run->producer + " trace", std::move(limit)});
  }
  QTR_RETURN_IF_ERROR(writer.Write(definitions));
  return spool.CopyTo(writer);
}

}  // namespace qtrtrace::import
