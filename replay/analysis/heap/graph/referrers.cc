#include "qtrtrace/referrers.h"

#include <numeric>

namespace qtrtrace {

Referrers::Referrers(const HeapGraph& graph)
    : starts_(graph.objects.size() + 1), referrers_(graph.edges.size()) {
  for (const HeapGraph::Edge& edge : graph.edges) ++starts_[edge.target];
  // Each entry starts as the end of its node's range, and counts down to the start.
  std::partial_sum(starts_.begin(), starts_.end(), starts_.begin());
  for (auto holder = static_cast<uint32_t>(graph.objects.size()); holder-- > 0;) {
    for (const HeapGraph::Edge& edge : graph.Referents(holder)) {
      referrers_[--starts_[edge.target]] = {holder, edge.slot};
    }
  }
}

}  // namespace qtrtrace
