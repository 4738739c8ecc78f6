#include "replay/analysis/verify/snapshot_check.h"

#include <algorithm>
#include <span>

#include "absl/container/flat_hash_map.h"
#include "qtrtrace/status_macros.h"

namespace qtrtrace {
namespace {

class SnapshotComparer {
 public:
  SnapshotComparer(const Definitions& definitions, const HeapGraph& heap, SnapshotCheck& check)
      : definitions_(definitions), heap_(heap), check_(check), accounted_(heap.objects.size()) {
    nodes_.reserve(heap.objects.size());
    for (uint32_t node = 0; node < heap.objects.size(); ++node) nodes_[HandleOf(node)] = node;
  }

  void Compare(Handle object, uint32_t type, std::span<const Handle> slots) {
    ++check_.objects;
    const auto found = nodes_.find(object);
    if (found == nodes_.end()) {
      check_.discrepancies.push_back({Discrepancy::kNotAlive, object, type});
      return;
    }
    const uint32_t node = found->second;
    accounted_[node] = true;
    if (heap_.objects[node].type != type) {
      check_.discrepancies.push_back({Discrepancy::kWrongType, object, type});
      for (const HeapGraph::Edge& edge : heap_.Referents(node)) disputed_.push_back(edge.target);
      return;
    }
    const Type& defined = definitions_.types[type];
    std::span<const HeapGraph::Edge> edges = heap_.Referents(node);
    for (uint32_t slot = 0; slot < slots.size(); ++slot) {
      Handle replayed = slot == defined.weak_slot ? WeakTargetOf(node) : 0;
      uint32_t target = kNoIndex;
      if (!edges.empty() && edges.front().slot == slot) {
        target = edges.front().target;
        replayed = HandleOf(target);
        edges = edges.subspan(1);
      }
      if (slots[slot] == kSkippedSlot ||
          (slots[slot] == 0 && replayed != 0 && IsReferent(defined, slot))) {
        ++check_.skipped;
        if (target != kNoIndex) starts_[kBehindSkipped].push_back(target);
        continue;
      }
      ++check_.edges;
      if (slots[slot] == replayed) continue;
      check_.discrepancies.push_back(
          {Discrepancy::kWrongSlot, object, type, slot, slots[slot], replayed});
      if (target != kNoIndex) disputed_.push_back(target);
    }
    for (const HeapGraph::Edge& edge : edges) {
      (IsLinkedByVm(defined, edge) ? starts_[kLinkedByVm] : claimed_).push_back(edge.target);
    }
  }

  // Call it once the whole snapshot has been compared.
  void ExplainUnlisted(const absl::flat_hash_set<Handle>& rooted) {
    check_.unlisted = std::count(accounted_.begin(), accounted_.end(), false);
    for (const uint32_t node : disputed_) Account(node);
    for (const HeapGraph::WeakEdge& weak : heap_.weak_edges) {
      starts_[kFetchedLater].push_back(weak.edge.target);
    }
    for (const auto& [node, kind] : heap_.roots) {
      (rooted.contains(HandleOf(node)) ? claimed_ : starts_[RuleForRoot(node)]).push_back(node);
    }
    for (const uint32_t node : claimed_) {
      if (Account(node) == 0) continue;
      check_.discrepancies.push_back(
          {Discrepancy::kNotInJvm, HandleOf(node), heap_.objects[node].type});
    }
    for (size_t rule = 0; rule < starts_.size(); ++rule) {
      for (const uint32_t node : starts_[rule]) check_.explained[rule] += Account(node);
    }
  }

 private:
  // The collector clears these before the recorder can log it.
  static bool IsReferent(const Type& type, uint32_t slot) {
    return slot == type.weak_slot ||
           (slot < type.fields.size() && type.fields[slot] == "java.lang.ref.Reference.referent");
  }

  static bool IsClass(const Type& type) { return type.name == "java.lang.Class"; }

  // A class holds its constants in added slots, and a loader or the like holds classes there.
  bool IsLinkedByVm(const Type& holder, const HeapGraph::Edge& edge) const {
    return edge.slot != HeapGraph::kClassSlot && (IsClass(holder) || IsClass(TypeOf(edge.target)));
  }

  // Such a root is a class that is never unloaded, or is alive because a later event names it.
  UnlistedRule RuleForRoot(uint32_t node) const {
    if (IsClass(TypeOf(node))) return kLinkedByVm;
    return TypeOf(node).name == "java.lang.String" ? kInterned : kArgument;
  }

  // Accounts for the unlisted objects that the node reaches, and returns how many those are.
  uint64_t Account(uint32_t start) {
    uint64_t count = 0;
    for (pending_ = {start}; !pending_.empty();) {
      const uint32_t node = pending_.back();
      pending_.pop_back();
      if (accounted_[node]) continue;
      accounted_[node] = true;
      ++count;
      for (const HeapGraph::Edge& edge : heap_.Referents(node)) pending_.push_back(edge.target);
    }
    return count;
  }

  const Type& TypeOf(uint32_t node) const { return definitions_.types[heap_.objects[node].type]; }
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
  std::vector<bool> accounted_;  // Listed by the snapshot, or explained.
  // Where the replay's heap may lead out of the snapshot's:
  std::array<std::vector<uint32_t>, kUnlistedRuleCount> starts_;  // by a rule,
  std::vector<uint32_t> disputed_;                                // through a discrepancy,
  std::vector<uint32_t> claimed_;                                 // and where the JVM should agree.
  std::vector<uint32_t> pending_;
};

}  // namespace

absl::Status CheckSnapshot(const TraceReader& trace, const HeapGraph& heap,
                           const absl::flat_hash_set<Handle>& rooted, SnapshotCheck& check) {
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
  comparer.ExplainUnlisted(rooted);
  return absl::OkStatus();
}

}  // namespace qtrtrace
