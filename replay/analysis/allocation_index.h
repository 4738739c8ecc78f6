#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "qtrtrace/progress.h"
#include "qtrtrace/trace_reader.h"

namespace qtrtrace {

// Converts between event positions and bytes allocated, ahead of a replay. Building it reads the
// events once, and each question then reads one chunk. The trace must outlive it.
class AllocationIndex {
 public:
  static absl::StatusOr<AllocationIndex> Build(const TraceReader& trace, const Progress& progress);

  // The bytes allocated by the events before `position`.
  absl::StatusOr<uint64_t> BytesBefore(uint64_t position) const;
  // The position of the birth that reaches `bytes`; the number of events if none does.
  absl::StatusOr<uint64_t> PositionOf(uint64_t bytes) const;

 private:
  explicit AllocationIndex(const TraceReader& trace) : trace_(&trace) {}

  // Calls visit(position, size) for each birth that counts as an allocation.
  template <typename Visit>
  void ForEachAllocation(const EventBatch& batch, Visit visit) const;

  const TraceReader* trace_;
  std::vector<uint64_t> bytes_before_ = {0};  // Each chunk, and then the end.
};

}  // namespace qtrtrace
