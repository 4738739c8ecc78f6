// Counts a trace's events by kind.

#include <array>
#include <cstdint>
#include <iostream>

#include "qtrtrace/status_macros.h"
#include "qtrtrace/trace_reader.h"

absl::Status CountEvents(const char* path) {
  QTR_ASSIGN_OR_RETURN(const auto trace, qtrtrace::TraceReader::Open(path));
  if (!trace->losses().complete) std::cerr << trace->losses().reason << '\n';

  std::array<uint64_t, qtrtrace::kEventKindCount> counts{};
  QTR_RETURN_IF_ERROR(trace->ForEachBatch([&](const qtrtrace::EventBatch& batch) {
    for (const qtrtrace::Event& event : batch) ++counts[static_cast<int>(event.kind)];
    return absl::OkStatus();
  }));

  for (int kind = 0; kind < qtrtrace::kEventKindCount; ++kind) {
    if (counts[kind] == 0) continue;
    std::cout << NameOf(static_cast<qtrtrace::EventKind>(kind)) << ' ' << counts[kind] << '\n';
  }
  return absl::OkStatus();
}

int main(int argc, char** argv) {
  const absl::Status status =
      argc == 2 ? CountEvents(argv[1]) : absl::InvalidArgumentError("usage: count_events TRACE");
  if (!status.ok()) std::cerr << status.message() << '\n';
  return status.ok() ? 0 : 1;
}
