#include "recorder/agent/trace_file.h"

#include <filesystem>
#include <stdexcept>

#include "libtrace/platform/process.h"
#include "recorder/agent/reports.h"

namespace qtrtrace::agent {

std::unique_ptr<TraceWriter> CreateTrace(const Options& options, std::string& created) {
  std::filesystem::path path = options.file;
  std::error_code error;
  const bool replaces = options.force || (!options.force_token.empty() && std::filesystem::remove(options.force_token, error));
  // Whoever has the old file open keeps it whole, and a symbolic link leads to the new one.
  if (replaces && std::filesystem::is_regular_file(path, error)) std::filesystem::remove(std::filesystem::canonical(path, error), error);
  auto writer = TraceWriter::Create(path, {.overwrite = replaces});
  if (options.siblings && absl::IsAlreadyExists(writer.status())) {
    path.replace_extension(std::to_string(CurrentProcessId()) + path.extension().string());
    writer = TraceWriter::Create(path, {});
  }
  if (!writer.ok()) throw std::runtime_error(std::string(writer.status().message()));
  created = path;
  ReportTrace(options, created);
  return *std::move(writer);
}

}  // namespace qtrtrace::agent
