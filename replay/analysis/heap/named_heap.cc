#include "replay/analysis/heap/named_heap.h"

#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "qtrtrace/status_macros.h"
#include "replay/analysis/heap/collectable.h"
#include "replay/query/name_parts.h"

namespace qtrtrace {

absl::StatusOr<std::unique_ptr<NamedHeap>> NamedHeap::At(CommandContext& context, uint64_t position,
                                                         ReplayObserver* other) {
  HeapKeeper keeper(context);
  std::vector<ReplayObserver*> observers = {&keeper};
  if (other != nullptr) observers.insert(observers.begin(), other);
  QTR_RETURN_IF_ERROR(
      context.Replay(observers, {.stops = {position}, .end_at_last_stop = true}).status());
  return keeper.Take();
}

NamedHeap::NamedHeap(const Definitions& definitions, const Lines& lines, HeapGraph graph,
                     ThreadObjects threads, absl::flat_hash_map<uint32_t, FrameHold> holds)
    : lines_(lines),
      graph_(std::move(graph)),
      threads_(std::move(threads)),
      holds_(std::move(holds)),
      names_(graph_, definitions),
      paths_(graph_, FindCollectable(graph_, definitions)),
      steps_(graph_, names_, paths_) {
  const auto add_if_own = [&](uint32_t line, uint32_t method) {
    if (method == kNoIndex || !lines.IsOwn(line)) return;
    own_classes_.insert(definitions.methods[method].class_name);
  };
  for (uint32_t site = 0; site < definitions.sites.size(); ++site) {
    add_if_own(lines.OfSite(site), definitions.sites[site].method);
  }
  for (uint32_t site = 0; site < definitions.call_sites.size(); ++site) {
    add_if_own(lines.OfCallSite(site), definitions.call_sites[site].method);
  }
}

const FrameHold* NamedHeap::HoldOf(uint32_t node) const {
  const auto found = holds_.find(node);
  return found == holds_.end() ? nullptr : &found->second;
}

uint32_t NamedHeap::ThreadOf(uint32_t node) const {
  const auto found = threads_.find(graph_.objects[node].index);
  return found == threads_.end() ? kNoIndex : found->second;
}

std::string NamedHeap::ThreadName(uint32_t thread) const {
  const Thread& named = names_.definitions().threads[thread];
  if (!named.name.empty()) return "thread " + named.name;
  return absl::StrCat(named.is_virtual ? "virtual " : "", "thread #", named.java_id);
}

std::string NamedHeap::ThreadAbove(uint32_t node) const {
  for (; node != kNoIndex; node = paths_.last_edge(node).holder) {
    if (ThreadOf(node) != kNoIndex) return ThreadName(ThreadOf(node));
  }
  return "a thread that is not running";
}

std::optional<std::string> NamedHeap::RootName(uint32_t node) {
  if (paths_.last_edge(node).holder != kNoIndex) {
    const Step step = steps_.Into(node);
    if (step.kind != Step::kThreadLocal) return std::nullopt;
    return absl::StrCat(steps_.Field(step), " of ", ThreadAbove(node));
  }
  const FrameHold* hold = HoldOf(node);
  if (hold == nullptr) {
    if (ThreadOf(node) == kNoIndex) return std::nullopt;
    return ThreadAbove(node);
  }
  std::string name = "a frame of ";
  if (hold->call_site != kNoIndex) {
    name = names_.names().Frame(names_.definitions().call_sites[hold->call_site]) + ", ";
  }
  if (!hold->variable.empty()) absl::StrAppend(&name, "variable ", hold->variable, ", ");
  return absl::StrCat(name, ThreadName(hold->thread), hold->is_guess ? " (guess)" : "");
}

void HeapKeeper::OnEvent(const Event& event, ObjectIndex object, ObjectIndex /*second*/) {
  if (heap_) return;
  if (event.kind == EventKind::kThreadStart) {
    threads_[object] = event.thread;
  } else {
    threads_.erase(object);
  }
}

absl::Status HeapKeeper::OnHeap(HeapGraph& heap) {
  heap_ = std::move(heap);
  return absl::OkStatus();
}

absl::StatusOr<std::unique_ptr<NamedHeap>> HeapKeeper::Take() {
  if (!heap_) return absl::InternalError("the replay did not reach its stop");
  QTR_ASSIGN_OR_RETURN(auto holds, InferFrameHolds(trace_, *heap_));
  return std::make_unique<NamedHeap>(trace_.definitions(), lines_, *std::move(heap_),
                                     std::move(threads_), std::move(holds));
}

}  // namespace qtrtrace
