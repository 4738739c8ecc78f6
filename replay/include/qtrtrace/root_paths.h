#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "qtrtrace/api.h"
#include "qtrtrace/heap_graph.h"
#include "qtrtrace/referrers.h"

namespace qtrtrace {

struct RootPath {
  HeapGraph::Root root;
  std::vector<HeapGraph::Edge> edges;  // From the root on: each slot is in the previous object.
};

// For every node of a heap graph, a shortest path from a root. Classes and threads are preferred
// and frames are the last resort, since the others come and go: even the JIT holds JNI references.
class QTR_API RootPaths {
 public:
  explicit RootPaths(const HeapGraph& graph);

  RootPath To(uint32_t node) const;

  // The last edge of the node's path. For a root, the holder is kNoIndex and the slot its RootKind.
  Referrer last_edge(uint32_t node) const { return last_edges_[node]; }
  // All nodes, each after its holder.
  std::span<const uint32_t> order() const { return order_; }

 private:
  std::vector<Referrer> last_edges_;
  std::vector<uint32_t> order_;
};

}  // namespace qtrtrace
