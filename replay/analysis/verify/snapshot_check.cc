#include "replay/analysis/verify/snapshot_check.h"

#include <algorithm>
#include <span>

#include "qtrtrace/status_macros.h"

namespace qtrtrace {
namespace {

class SnapshotComparer {
 public:
  SnapshotComparer(const Definitions& definitions, const HeapGraph& heap, SnapshotCheck& check)
      : definitions_(definitions), heap_(heap), check_(check), listed_(heap.objects.size()) {
    nodes_.reserve(heap.objects.size());
    for (uint32_t node = 0; node < heap.objects.size(); ++node) nodes_[HandleOf(node)] = node;
  }

  void Compare(Handle object, uint32_t type, std::span<const Handle> slots) {
    ++check_.objects;
    const auto found = nodes_.find(object);
    if (found == nodes_.end()) {
      check_.discrepancies.push_back({Discrepancy::kNotAlive, object, type});
      check_.referents_of_dead[object].assign(slots.begin(), slots.end());
      return;
    }
    const uint32_t node = found->second;
    listed_[node] = true;
    if (heap_.objects[node].type != type) {
      check_.discrepancies.push_back({Discrepancy::kWrongType, object, type});
      return;
    }
    const Type& defined = definitions_.types[type];
    std::span<const HeapGraph::Edge> edges = heap_.Referents(node);
    for (uint32_t slot = 0; slot < slots.size(); ++slot) {
      Handle replayed = slot == defined.weak_slot ? WeakTargetOf(node) : 0;
      if (!edges.empty() && edges.front().slot == slot) {
        replayed = HandleOf(edges.front().target);
        edges = edges.subspan(1);
      }
      if (slots[slot] == kSkippedSlot ||
          (slots[slot] == 0 && replayed != 0 && IsReferent(defined, slot))) {
        ++check_.skipped;
        continue;
      }
      ++check_.edges;
      if (slots[slot] == replayed) continue;
      check_.discrepancies.push_back(
          {Discrepancy::kWrongSlot, object, type, slot, slots[slot], replayed});
    }
  }

  uint64_t unlisted() const { return std::count(listed_.begin(), listed_.end(), false); }

 private:
  // The collector clears these before the recorder can log it.
  static bool IsReferent(const Type& type, uint32_t slot) {
    return slot == type.weak_slot ||
           (slot < type.fields.size() && type.fields[slot] == "java.lang.ref.Reference.referent");
  }

  Handle HandleOf(uint32_t node) const { return static_cast<Handle>(heap_.objects[node].id); }

  Handle WeakTargetOf(uint32_t node) const {
    const auto found =
        std::ranges::lower_bound(heap_.weak_edges, node, {}, &HeapGraph::WeakEdge::holder);
    return found != heap_.weak_edges.end() && found->holder == node ? HandleOf(found->edge.target)
                                                                    : 0;
  }

  const Definitions& definitions_;
  const HeapGraph& heap_;
  SnapshotCheck& check_;
  absl::flat_hash_map<Handle, uint32_t> nodes_;
  std::vector<bool> listed_;
};

}  // namespace

absl::Status CheckSnapshot(const TraceReader& trace, const HeapGraph& heap, SnapshotCheck& check) {
  SnapshotComparer comparer(trace.definitions(), heap, check);
  for (const ChunkInfo& chunk : trace.chunks(ChunkKind::kSnapshotPart)) {
    if (chunk.label != check.snapshot) continue;
    QTR_ASSIGN_OR_RETURN(const SnapshotPart part, trace.ReadSnapshotPart(chunk));
    std::span<const Handle> slots = part.slots;
    for (size_t i = 0; i < part.objects.size(); ++i) {
      comparer.Compare(part.objects[i], part.types[i], slots.first(part.slot_counts[i]));
      slots = slots.subspan(part.slot_counts[i]);
    }
  }
  check.unlisted = comparer.unlisted();
  return absl::OkStatus();
}

}  // namespace qtrtrace
