// Finds the stretch of a run in which a program does its usual work.
#pragma once

#include <cstdint>
#include <optional>

#include "absl/status/statusor.h"
#include "qtrtrace/progress.h"
#include "qtrtrace/trace_reader.h"

namespace qtrtrace {

// More than a JVM needs to print a result and shut down, which is much of a short run.
inline constexpr uint64_t kShutdownBytes = 1 << 20;

// On the bytes clock.
struct Stretch {
  uint64_t length() const { return end - start; }

  uint64_t start = 0;
  uint64_t end = 0;
};

struct SteadyPhase {
  Stretch stretch;
  std::optional<Stretch> longer;  // An earlier phase, if this is not the longest.
};

// Start-up lasts while classes load and code allocates for the first time. After it, a phase begins
// wherever new sites take over much of the allocation. This gives the last phase that is not a mere
// epilogue, or nothing if the run is all start-up. It reads the events once.
absl::StatusOr<std::optional<SteadyPhase>> FindSteadyPhase(const TraceReader& trace,
                                                           uint64_t total_bytes,
                                                           const Progress& progress);

}  // namespace qtrtrace
