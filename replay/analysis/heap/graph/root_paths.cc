#include "qtrtrace/root_paths.h"

#include <algorithm>

#include "qtrtrace/status_macros.h"
#include "replay/analysis/heap/graph/frame_candidates.h"

namespace qtrtrace {
namespace {

constexpr int kRootTiers = 3;

int TierOf(RootKind kind) {
  if (kind == RootKind::kClass || kind == RootKind::kThread) return 0;
  return kind == RootKind::kFrame ? 2 : 1;
}

}  // namespace

absl::StatusOr<std::vector<HeapGraph::Root>> LikeliestRoots(const TraceReader& trace,
                                                            const HeapGraph& graph) {
  QTR_ASSIGN_OR_RETURN(const frames::Choice choice, frames::ChooseRoots(trace, graph));
  std::vector<HeapGraph::Root> roots = graph.roots;
  for (const frames::Candidate& candidate : choice.chosen)
    roots[candidate.root].node = candidate.node;
  return roots;
}

RootPaths::RootPaths(const HeapGraph& graph, const std::vector<bool>& avoided)
    : last_edges_(graph.objects.size()) {
  order_.reserve(graph.objects.size());
  std::vector<bool> seen(graph.objects.size());
  std::vector<uint32_t> put_off;
  bool avoids = !avoided.empty();
  const auto visit = [&](uint32_t node, Referrer edge) {
    if (seen[node]) return;
    seen[node] = true;
    last_edges_[node] = edge;
    (avoids && avoided[node] ? put_off : order_).push_back(node);
  };
  size_t next = 0;
  const auto spread = [&] {
    for (; next < order_.size(); ++next) {
      const uint32_t node = order_[next];
      for (const HeapGraph::Edge& edge : graph.Referents(node)) {
        visit(edge.target, {node, edge.slot});
      }
    }
  };
  for (int tier = 0; tier < kRootTiers; ++tier) {
    for (const HeapGraph::Root& root : graph.roots) {
      if (TierOf(root.kind) != tier) continue;
      visit(root.node, {kNoIndex, static_cast<uint32_t>(root.kind)});
    }
    spread();
  }
  firm_count_ = order_.size();
  avoids = false;
  order_.insert(order_.end(), put_off.begin(), put_off.end());
  spread();
}

RootPath RootPaths::To(uint32_t node) const {
  RootPath path;
  for (; last_edges_[node].holder != kNoIndex; node = last_edges_[node].holder) {
    path.edges.push_back({node, last_edges_[node].slot});
  }
  std::ranges::reverse(path.edges);
  path.root = {node, static_cast<RootKind>(last_edges_[node].slot)};
  return path;
}

}  // namespace qtrtrace
