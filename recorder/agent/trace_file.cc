#include "recorder/agent/trace_file.h"

#include <filesystem>
#include <stdexcept>

#include "libtrace/platform/process.h"
#include "recorder/agent/reports.h"

namespace qtrtrace::agent {

std::unique_ptr<TraceWriter> CreateTrace(const Options& options) {
  std::filesystem::path path = options.file;
  auto writer = TraceWriter::Create(path, {.overwrite = options.force});
  if (options.siblings && absl::IsAlreadyExists(writer.status())) {
    path.replace_extension(std::to_string(CurrentProcessId()) + path.extension().string());
    writer = TraceWriter::Create(path, {});
  }
  if (!writer.ok()) throw std::runtime_error(std::string(writer.status().message()));
  ReportTrace(options, path);
  return *std::move(writer);
}

}  // namespace qtrtrace::agent
