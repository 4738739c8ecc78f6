// Imports any file; what imports must also read back. An input's content chooses the importer, so
// each has a run of its own, from files of its format.

#include <array>

#include "qtrtrace/import.h"
#include "qtrtrace/telemetry_reader.h"
#include "tests/sanitizers/fuzzing.h"

namespace qtrtrace {
namespace {

void RequireOk(const absl::Status& status) { Require(status.ok(), status); }

void ReadBack(const std::filesystem::path& path, size_t choice) {
  const auto trace = TraceReader::Open(path);
  RequireOk(trace.status());
  Require((*trace)->losses().complete, absl::DataLossError((*trace)->losses().reason));
  RequireOk((*trace)->ForEachBatch([](const EventBatch& /*batch*/) { return absl::OkStatus(); }));
  RequireOk(telemetry::ReadLogs(**trace, static_cast<telemetry::Part>(choice % 3)).status());
  if (HasModestHeap(**trace)) Ask(**trace, Questions()[choice % Questions().size()]);
}

}  // namespace
}  // namespace qtrtrace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  static const std::filesystem::path kOutput =
      std::filesystem::temp_directory_path() / ("import-fuzzer-" + std::to_string(getpid()));
  const std::array inputs = {qtrtrace::AsFile({data, size})};
  const auto files = qtrtrace::Import(inputs, kOutput);
  // A trace is copied as it is, and has a fuzzer of its own.
  if (files.ok() && files->front().format != "qtrtrace") qtrtrace::ReadBack(kOutput, size);
  std::filesystem::remove(kOutput);
  return 0;
}
