#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "qtrtrace/api.h"
#include "qtrtrace/heap_graph.h"
#include "qtrtrace/referrers.h"
#include "qtrtrace/trace_reader.h"

namespace qtrtrace {

struct RootPath {
  HeapGraph::Root root;
  std::vector<HeapGraph::Edge> edges;  // From the root on: each slot is in the previous object.
};

// The graph's roots as `heap` and `why` give them. Any object of a cycle could be the one that a
// frame holds; this has the one that the snapshots around show, or else the one let go of last.
QTR_API absl::StatusOr<std::vector<HeapGraph::Root>> LikeliestRoots(const TraceReader& trace,
                                                                    const HeapGraph& graph);

// For every node of a heap graph, a shortest path from a root. Classes and threads are preferred
// and frames are the last resort, since the others come and go: even the JIT holds JNI references.
class QTR_API RootPaths {
 public:
  // A path passes through a node marked in `avoided` only if there is no other.
  explicit RootPaths(const HeapGraph& graph, const std::vector<bool>& avoided = {});

  RootPath To(uint32_t node) const;

  // The last edge of the node's path. For a root, the holder is kNoIndex and the slot its RootKind.
  Referrer last_edge(uint32_t node) const { return last_edges_[node]; }
  // All nodes, each after its holder.
  std::span<const uint32_t> order() const { return order_; }
  // Those whose paths meet no avoided node.
  std::span<const uint32_t> firmly_held() const { return order().first(firm_count_); }

 private:
  std::vector<Referrer> last_edges_;
  std::vector<uint32_t> order_;
  size_t firm_count_ = 0;
};

}  // namespace qtrtrace
