#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "qtrtrace/replay.h"

namespace qtrtrace {

// Converts between event positions and bytes allocated, ahead of a replay. Building it takes the
// replay's first read, and each question then reads one chunk. The trace must outlive it.
class AllocationIndex {
 public:
  static absl::StatusOr<AllocationIndex> Build(const TraceReader& trace, const Progress& progress,
                                               ReplayCache& cache);

  // The bytes allocated by the events before `position`.
  absl::StatusOr<uint64_t> BytesBefore(uint64_t position) const;
  // The position of the birth that reaches `bytes`; the number of events if none does.
  absl::StatusOr<uint64_t> PositionOf(uint64_t bytes) const;

 private:
  explicit AllocationIndex(const TraceReader& trace) : trace_(&trace) {}

  // Calls visit(position, bytes allocated before it) for each of the chunk's events.
  template <typename Visit>
  absl::Status ForEachEvent(size_t chunk, Visit visit) const;

  const TraceReader* trace_;
  std::vector<uint64_t> bytes_before_ = {0};  // Each chunk, and then the end.
};

}  // namespace qtrtrace
