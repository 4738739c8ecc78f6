#include "replay/analysis/heap/frame_holds.h"

#include <algorithm>
#include <tuple>

#include "qtrtrace/status_macros.h"
#include "replay/analysis/heap/graph/frame_candidates.h"

namespace qtrtrace {
namespace {

FrameHold HoldOf(const frames::Candidate& candidate, const Object& object,
                 const frames::NextSnapshot& next, const Definitions& definitions) {
  const FrameRoot* seen = candidate.after != nullptr ? candidate.after : candidate.before;
  FrameHold hold{.thread = candidate.thread != kNoIndex ? candidate.thread : object.thread};
  if (seen == nullptr) return hold;
  const auto thread =
      std::ranges::find(definitions.threads, seen->java_thread_id, &Thread::java_id);
  const bool knows_thread = seen->java_thread_id != 0 && thread != definitions.threads.end();
  if (knows_thread) hold.thread = thread - definitions.threads.begin();
  hold.call_site = seen->call_site;
  hold.variable = seen->variable;
  const auto place = [&](const FrameRoot& root) {
    const CallSite& site = definitions.call_sites[root.call_site];
    return std::tie(root.java_thread_id, site.method, site.line, root.variable);
  };
  const bool both_agree = candidate.before != nullptr && candidate.after != nullptr &&
                          place(*candidate.before) == place(*candidate.after);
  const bool is_now = next.is_now && (candidate.after != nullptr || next.number == kNoIndex);
  hold.is_guess = !knows_thread || !(both_agree || is_now);
  return hold;
}

}  // namespace

absl::StatusOr<absl::flat_hash_map<uint32_t, FrameHold>> InferFrameHolds(const TraceReader& trace,
                                                                         HeapGraph& heap) {
  QTR_ASSIGN_OR_RETURN(const frames::Choice choice, frames::ChooseRoots(trace, heap));
  absl::flat_hash_map<uint32_t, FrameHold> holds;
  for (const frames::Candidate& candidate : choice.chosen) {
    heap.roots[candidate.root].node = candidate.node;
    holds[candidate.node] =
        HoldOf(candidate, heap.objects[candidate.node], choice.next, trace.definitions());
  }
  return holds;
}

}  // namespace qtrtrace
