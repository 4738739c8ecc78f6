#include "replay/engine/allocation_index.h"

#include <algorithm>

#include "qtrtrace/status_macros.h"
#include "replay/engine/cache_state.h"
#include "replay/engine/graph/site_table.h"

namespace qtrtrace {

template <typename Visit>
absl::Status AllocationIndex::ForEachEvent(size_t chunk, Visit visit) const {
  EventBatch batch;
  QTR_RETURN_IF_ERROR(trace_->ReadEvents(trace_->chunks(ChunkKind::kEvents)[chunk], batch));
  const SiteTable sites(trace_->definitions());
  uint64_t bytes = bytes_before_[chunk];
  for (const Event& event : batch) {
    visit(event.position, bytes);
    if (IsBirth(event.kind)) bytes += sites.AllocatedBy(sites[event.operand], event.numbers[0]);
  }
  return absl::OkStatus();
}

absl::StatusOr<AllocationIndex> AllocationIndex::Build(const TraceReader& trace,
                                                       const Progress& progress,
                                                       ReplayCache& cache) {
  QTR_ASSIGN_OR_RETURN(const Foresight* foresight, ReplayCache::State::Get(cache, trace, progress));
  AllocationIndex index(trace);
  for (const uint64_t bytes : foresight->chunk_bytes) {
    index.bytes_before_.push_back(index.bytes_before_.back() + bytes);
  }
  return index;
}

absl::StatusOr<uint64_t> AllocationIndex::BytesBefore(uint64_t position) const {
  if (position >= trace_->event_count()) return bytes_before_.back();
  const auto chunks = trace_->chunks(ChunkKind::kEvents);
  const auto next = std::ranges::upper_bound(chunks, position, {}, &ChunkInfo::first_event);
  uint64_t bytes = 0;
  QTR_RETURN_IF_ERROR(ForEachEvent(next - chunks.begin() - 1, [&](uint64_t at, uint64_t before) {
    if (at == position) bytes = before;
  }));
  return bytes;
}

absl::StatusOr<uint64_t> AllocationIndex::PositionOf(uint64_t bytes) const {
  if (bytes == 0) return 0;
  if (bytes > bytes_before_.back()) return trace_->event_count();
  const auto next = std::ranges::lower_bound(bytes_before_, bytes);
  uint64_t position = 0;
  QTR_RETURN_IF_ERROR(
      ForEachEvent(next - bytes_before_.begin() - 1, [&](uint64_t at, uint64_t before) {
        if (before < bytes) position = at;
      }));
  return position;
}

}  // namespace qtrtrace
