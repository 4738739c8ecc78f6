#include "qtrtrace/import.h"

#include <memory>
#include <system_error>
#include <utility>

#include "absl/strings/str_cat.h"
#include "libtrace/import/elephant_tracks/text_trace.h"
#include "libtrace/import/jfr/jfr.h"
#include "libtrace/import/log_compilation/log_compilation.h"
#include "libtrace/import/openj9/openj9.h"
#include "libtrace/import/recognize.h"
#include "libtrace/support/java_names.h"
#include "libtrace/telemetry/telemetry_encoder.h"
#include "qtrtrace/staged_file.h"
#include "qtrtrace/status_macros.h"
#include "qtrtrace/trace_reader.h"
#include "qtrtrace/trace_writer.h"

namespace qtrtrace {
namespace import {
namespace {

namespace fs = std::filesystem;

struct Source {
  bool has_events() const {
    return what.kind == FileKind::kTrace || what.kind == FileKind::kTextTrace;
  }

  ImportedFile report;
  Recognized what;
  std::unique_ptr<Input> pipe;  // A file is opened again, so that thousands can be imported.
};

absl::Status About(const fs::path& path, const absl::Status& status) {
  if (status.ok()) return status;
  return {status.code(), absl::StrCat(path.string(), ": ", status.message())};
}

absl::Status UnknownFormat() {
  return absl::FailedPreconditionError(
      "its format is unknown: it starts like no JFR recording, LogCompilation log, Elephant Tracks "
      "or QTR-tool trace, and holds no OpenJ9 GC output (text must be UTF-8)");
}

absl::StatusOr<Source> Examine(const fs::path& path, const fs::path& output,
                               const ImportOptions& options) {
  QTR_ASSIGN_OR_RETURN(std::unique_ptr<Input> input, Input::Open(path));
  Source source = {.report = {path}, .what = Recognize(path, *input, options)};
  if (source.what.kind == FileKind::kUnknown) {
    QTR_RETURN_IF_ERROR(input->status());
    return input->Peek(1).empty() ? absl::FailedPreconditionError("it is empty") : UnknownFormat();
  }
  std::error_code error;
  if (source.what.kind != FileKind::kTrace && fs::equivalent(path, output, error)) {
    return absl::InvalidArgumentError("it is the output too; choose another name for that");
  }
  if (!fs::is_regular_file(path, error)) source.pipe = std::move(input);
  return source;
}

class Importer {
 public:
  Importer(TraceWriter& writer, const ImportOptions& options, std::vector<fs::path> name_files)
      : writer_(writer), options_(options), name_files_(std::move(name_files)) {}

  absl::Status Add(Source& source) {
    if (source.what.kind == FileKind::kTrace) return CopyTrace(source.report);
    std::unique_ptr<Input> input = std::move(source.pipe);
    if (input == nullptr) {
      QTR_ASSIGN_OR_RETURN(input, Input::Open(source.report.path));
    }
    const absl::Status parsed = Parse(source, *input);
    // Damaged compression explains whatever the parser made of it.
    if (!absl::IsOutOfRange(input->status())) QTR_RETURN_IF_ERROR(input->status());
    QTR_RETURN_IF_ERROR(parsed);

    Losses& losses = source.report.losses;
    if (!input->status().ok()) losses.emplace_back(input->status().message());
    if (options_.strict && !losses.empty()) return absl::DataLossError(losses.front());
    for (const std::string& loss : losses) {
      gaps_.push_back({CleanUtf8(source.report.path.filename().string()), CleanUtf8(loss)});
    }
    return absl::OkStatus();
  }

  absl::Status Finish() {
    if (!gaps_.empty()) QTR_RETURN_IF_ERROR(writer_.Write(Definitions{.gaps = gaps_}));
    // A recording that was cut must stay so, or its last deaths would pass for certain.
    return complete_ ? writer_.Finish() : absl::OkStatus();
  }

 private:
  absl::Status CopyTrace(ImportedFile& report) {
    QTR_ASSIGN_OR_RETURN(const auto trace, TraceReader::Open(report.path));
    report.format = "qtrtrace";
    complete_ = trace->losses().complete;
    if (!complete_) report.losses.push_back(trace->losses().reason);
    if (!complete_ && options_.strict) return absl::DataLossError(trace->losses().reason);
    return trace->CopyTo(writer_);
  }

  absl::Status Parse(Source& source, Input& input) {
    const LogSink sink = [&](const telemetry::Log& instalment, bool first) -> absl::Status {
      QTR_ASSIGN_OR_RETURN(const EncodedChunk chunk, EncodeInstalment(instalment, first));
      return writer_.Write(chunk);
    };
    ImportedFile& report = source.report;
    switch (source.what.kind) {
      case FileKind::kTextTrace:
        report.format = et::NameOf(source.what.layout.dialect);
        return ImportTextTrace({report.path, source.what.layout, name_files_}, input, writer_,
                               report.losses);
      case FileKind::kNameFile:
        report.format = "names";
        return absl::OkStatus();
      case FileKind::kJfr:
        report.format = "JFR";
        return ImportJfr(input, sink, report.losses);
      case FileKind::kLogCompilation:
        report.format = "LogCompilation";
        return ImportLogCompilation(input, sink, report.losses);
      default:
        report.format = "OpenJ9";
        const absl::Status status = ImportOpenJ9(input, sink, report.losses);
        return absl::IsNotFound(status) ? UnknownFormat() : status;
    }
  }

  TraceWriter& writer_;
  const ImportOptions& options_;
  std::vector<fs::path> name_files_;
  std::vector<Gap> gaps_;
  bool complete_ = true;
};

}  // namespace
}  // namespace import

absl::StatusOr<std::vector<ImportedFile>> Import(std::span<const std::filesystem::path> inputs,
                                                 const std::filesystem::path& output,
                                                 const ImportOptions& options) {
  using import::About;
  if (inputs.empty()) return absl::InvalidArgumentError("name at least one file to import");
  std::vector<import::Source> sources;
  std::vector<std::filesystem::path> name_files;
  std::optional<size_t> base;  // The one with events, whose definitions must come first.
  for (const std::filesystem::path& path : inputs) {
    absl::StatusOr<import::Source> source = import::Examine(path, output, options);
    if (!source.ok()) return About(path, source.status());
    if (source->has_events() && base) {
      return absl::InvalidArgumentError(absl::StrCat(inputs[*base].string(), " and ", path.string(),
                                                     " are both heap traces; import them apart"));
    }
    if (source->has_events()) base = sources.size();
    if (source->what.kind == import::FileKind::kNameFile) name_files.push_back(path);
    sources.push_back(*std::move(source));
  }
  if (!name_files.empty() && (!base || sources[*base].what.kind != import::FileKind::kTextTrace)) {
    return About(name_files.front(),
                 absl::InvalidArgumentError("it holds only names; import it with its trace"));
  }

  QTR_ASSIGN_OR_RETURN(StagedFile staged, StagedFile::Create(output, options.overwrite));
  QTR_ASSIGN_OR_RETURN(const auto writer,
                       TraceWriter::Create(staged.temporary_path(), {.overwrite = true}));
  import::Importer importer(*writer, options, std::move(name_files));
  QTR_RETURN_IF_ERROR(base ? About(inputs[*base], importer.Add(sources[*base]))
                           : writer->Write(Definitions{.run = RunInfo{.producer = "import"}}));
  std::vector<ImportedFile> reports;
  for (size_t i = 0; i < sources.size(); ++i) {
    if (i != base) QTR_RETURN_IF_ERROR(About(inputs[i], importer.Add(sources[i])));
    reports.push_back(std::move(sources[i].report));
  }
  QTR_RETURN_IF_ERROR(importer.Finish());
  QTR_RETURN_IF_ERROR(staged.Commit());
  return reports;
}

}  // namespace qtrtrace
