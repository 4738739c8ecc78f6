#include "replay/analysis/heap/graph/frame_candidates.h"

#include <algorithm>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "qtrtrace/referrers.h"
#include "qtrtrace/status_macros.h"

namespace qtrtrace::frames {
namespace {

using Candidates = absl::flat_hash_map<Handle, Candidate>;

// Each frame root, and the objects on cycles through it. No other root reaches an inferred one, so
// all that reach it are on such cycles.
Candidates FindCandidates(const HeapGraph& heap) {
  std::vector<bool> is_root(heap.objects.size());
  for (const HeapGraph::Root& root : heap.roots) is_root[root.node] = true;
  const Referrers referrers(heap);
  std::vector<uint32_t> reaches(heap.objects.size(), kNoIndex);
  Candidates candidates;
  for (uint32_t root = 0; root < heap.roots.size(); ++root) {
    if (heap.roots[root].kind != RootKind::kFrame) continue;
    std::vector<uint32_t> nodes = {heap.roots[root].node};
    reaches[nodes.front()] = root;
    bool is_held_otherwise = false;
    for (size_t i = 0; i < nodes.size() && !is_held_otherwise; ++i) {
      for (const Referrer& edge : referrers.Of(nodes[i])) {
        if (reaches[edge.holder] == root) continue;
        is_held_otherwise = is_root[edge.holder] || reaches[edge.holder] != kNoIndex;
        if (is_held_otherwise) break;
        reaches[edge.holder] = root;
        nodes.push_back(edge.holder);
      }
    }
    if (is_held_otherwise) nodes.resize(1);
    for (const uint32_t node : nodes) {
      candidates[static_cast<Handle>(heap.objects[node].id)] = {.node = node, .root = root};
    }
  }
  return candidates;
}

absl::StatusOr<NextSnapshot> FollowMentions(const TraceReader& trace, uint64_t position,
                                            Candidates& candidates) {
  constexpr uint32_t kSnapshotKinds =
      KindMask({EventKind::kHeld, EventKind::kSnapshot, EventKind::kCollection});
  NextSnapshot next{.is_now = true};
  EventBatch batch;
  for (const ChunkInfo& chunk : trace.chunks(ChunkKind::kEvents)) {
    if (chunk.first_event + chunk.label <= position) continue;
    QTR_RETURN_IF_ERROR(trace.ReadEvents(chunk, batch));
    for (const Event& event : batch) {
      if (event.position < position) continue;
      if (event.kind == EventKind::kSnapshot) return NextSnapshot{event.operand, next.is_now};
      const bool is_later = event.position > position;
      const bool is_by_program = !IsAmong(event.kind, kSnapshotKinds);
      if (is_later && is_by_program) next.is_now = false;
      for (int i = 0; i < ObjectCount(event.kind); ++i) {
        const auto found = candidates.find(event.objects[i]);
        if (found == candidates.end()) continue;
        Candidate& candidate = found->second;
        candidate.is_dead |= is_later && IsBirth(event.kind);
        if (candidate.is_dead) continue;
        candidate.last_mention = event.position + 1;
        if (is_by_program) candidate.thread = event.thread;
      }
    }
  }
  return next;
}

// The frames' roots at the last snapshot in [first, last] that lists any.
absl::StatusOr<std::vector<FrameRoot>> ReadRoots(const TraceReader& trace, uint32_t first,
                                                 uint32_t last, uint64_t& position) {
  const auto chunks = trace.chunks(ChunkKind::kFrameRoots);
  for (auto chunk = chunks.rbegin(); chunk != chunks.rend(); ++chunk) {
    if (chunk->label < first || chunk->label > last) continue;
    position = chunk->first_event;
    return trace.ReadFrameRoots(*chunk);
  }
  return std::vector<FrameRoot>();
}

}  // namespace

absl::StatusOr<Choice> ChooseRoots(const TraceReader& trace, const HeapGraph& heap) {
  Choice choice;
  if (std::ranges::count(heap.roots, RootKind::kFrame, &HeapGraph::Root::kind) == 0) return choice;
  Candidates candidates = FindCandidates(heap);
  QTR_ASSIGN_OR_RETURN(choice.next, FollowMentions(trace, heap.at.event, candidates));
  NextSnapshot& next = choice.next;
  if (next.number == kNoIndex) next.is_now &= trace.losses().complete;

  // Of several frames that hold an object, the last listed is the outermost, which keeps it
  // longest.
  uint64_t listed_at = 0;
  QTR_ASSIGN_OR_RETURN(choice.after, ReadRoots(trace, next.number, next.number, listed_at));
  for (const FrameRoot& root : choice.after) {
    const auto found = candidates.find(root.object);
    if (found != candidates.end() && !found->second.is_dead) found->second.after = &root;
  }
  if (next.number != 0) {
    QTR_ASSIGN_OR_RETURN(choice.before, ReadRoots(trace, 0, next.number - 1, listed_at));
  }
  for (const FrameRoot& root : choice.before) {
    const auto found = candidates.find(root.object);
    if (found == candidates.end()) continue;
    // Once handles have been recycled, the snapshot may mean an earlier object.
    const Object& object = heap.objects[found->second.node];
    if (object.id == root.object || object.birth.event < listed_at) found->second.before = &root;
  }

  std::vector<const Candidate*> best(heap.roots.size());
  for (const auto& [handle, candidate] : candidates) {
    const Candidate*& rival = best[candidate.root];
    if (rival == nullptr ||
        std::pair(candidate.merit(), rival->node) > std::pair(rival->merit(), candidate.node)) {
      rival = &candidate;
    }
  }
  for (const Candidate* candidate : best) {
    if (candidate != nullptr) choice.chosen.push_back(*candidate);
  }
  return choice;
}

}  // namespace qtrtrace::frames
