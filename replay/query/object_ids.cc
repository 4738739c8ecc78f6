#include "qtrtrace/object_ids.h"

#include <algorithm>

#include "qtrtrace/status_macros.h"

namespace qtrtrace {

absl::StatusOr<ObjectIds> ObjectIds::Read(const TraceReader& trace) {
  ObjectIds ids;
  std::vector<Epoch>& epochs = ids.epochs_;
  QTR_RETURN_IF_ERROR(trace.ForEachBatch([&](const EventBatch& batch) {
    if (epochs.empty() && std::ranges::count(batch.ops, EventKind::kRecycle, KindOf) == 0) {
      return absl::OkStatus();
    }
    for (const Event& event : batch) {
      if (event.kind == EventKind::kRecycle) epochs.push_back({event.position});
      if (!IsBirth(event.kind) || epochs.empty()) continue;
      std::vector<Range>& births = epochs.back().births;
      const Handle born = event.objects[0];
      if (births.empty() || births.back().last + 1 != born) births.push_back({born});
      births.back().last = born;
    }
    return absl::OkStatus();
  }));
  for (Epoch& epoch : epochs) std::ranges::sort(epoch.births, {}, &Range::last);
  return ids;
}

ObjectId ObjectIds::Find(Handle handle, uint64_t position) const {
  uint64_t count = std::ranges::upper_bound(epochs_, position, {}, &Epoch::start) - epochs_.begin();
  for (; count != 0; --count) {
    const std::vector<Range>& births = epochs_[count - 1].births;
    const auto range = std::ranges::lower_bound(births, handle, {}, &Range::last);
    if (range != births.end() && range->first <= handle) break;
  }
  return handle + (count << 32);
}

}  // namespace qtrtrace
