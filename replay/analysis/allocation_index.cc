#include "replay/analysis/allocation_index.h"

#include <algorithm>

#include "qtrtrace/status_macros.h"

namespace qtrtrace {

template <typename Visit>
void AllocationIndex::ForEachAllocation(const EventBatch& batch, Visit visit) const {
  const Definitions& definitions = trace_->definitions();
  const uint32_t* number = batch.numbers.data();
  for (size_t i = 0; i < batch.size(); ++i) {
    const EventKind kind = KindOf(batch.ops[i]);
    if (kind == EventKind::kBirth || kind == EventKind::kSizedBirth) {
      const Site& site = definitions.sites[OperandOf(batch.ops[i])];
      if (site.origin != Origin::kInitial) {
        visit(batch.first_event + i,
              SizeOf(definitions.types[site.type], kind == EventKind::kBirth ? 0 : *number,
                     definitions.run->object_alignment));
      }
    }
    number += NumberCount(kind);
  }
}

absl::StatusOr<AllocationIndex> AllocationIndex::Build(const TraceReader& trace,
                                                       const Progress& progress) {
  AllocationIndex index(trace);
  QTR_RETURN_IF_ERROR(trace.ForEachBatch([&](const EventBatch& batch) {
    uint64_t bytes = index.bytes_before_.back();
    index.ForEachAllocation(batch, [&](uint64_t /*position*/, uint64_t size) { bytes += size; });
    index.bytes_before_.push_back(bytes);
    return ReportProgress(
        progress, "Measuring",
        static_cast<double>(batch.first_event) / static_cast<double>(trace.event_count() + 1));
  }));
  return index;
}

absl::StatusOr<uint64_t> AllocationIndex::BytesBefore(uint64_t position) const {
  if (position >= trace_->event_count()) return bytes_before_.back();
  const auto chunks = trace_->chunks(ChunkKind::kEvents);
  const auto chunk = std::ranges::upper_bound(chunks, position, {}, &ChunkInfo::first_event) - 1;
  EventBatch batch;
  QTR_RETURN_IF_ERROR(trace_->ReadEvents(*chunk, batch));
  uint64_t bytes = bytes_before_[chunk - chunks.begin()];
  ForEachAllocation(batch, [&](uint64_t at, uint64_t size) { bytes += at < position ? size : 0; });
  return bytes;
}

absl::StatusOr<uint64_t> AllocationIndex::PositionOf(uint64_t bytes) const {
  if (bytes == 0) return 0;
  if (bytes > bytes_before_.back()) return trace_->event_count();
  const size_t chunk = std::ranges::lower_bound(bytes_before_, bytes) - bytes_before_.begin() - 1;
  EventBatch batch;
  QTR_RETURN_IF_ERROR(trace_->ReadEvents(trace_->chunks(ChunkKind::kEvents)[chunk], batch));
  uint64_t allocated = bytes_before_[chunk];
  uint64_t position = 0;
  ForEachAllocation(batch, [&](uint64_t at, uint64_t size) {
    if (allocated < bytes) position = at;
    allocated += size;
  });
  return position;
}

}  // namespace qtrtrace
