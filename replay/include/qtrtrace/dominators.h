#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "qtrtrace/api.h"
#include "qtrtrace/heap_graph.h"

namespace qtrtrace {

// An object dominates another if every path from a root to the other passes through it. It retains
// itself and all that it dominates: what would die if nothing pointed at it.
class QTR_API DominatorTree {
 public:
  explicit DominatorTree(const HeapGraph& graph);

  // The nearest dominator; kNoIndex if no single object dominates this one.
  uint32_t dominator(uint32_t node) const { return dominators_[node]; }
  uint64_t retained_bytes(uint32_t node) const { return retained_bytes_[node]; }
  uint32_t retained_objects(uint32_t node) const { return retained_objects_[node]; }

  // For each of `group_count` groups, the bytes that at least one member retains. `groups` has each
  // node's group, or kNoIndex.
  std::vector<uint64_t> RetainedByGroup(std::span<const uint32_t> groups,
                                        uint32_t group_count) const;

 private:
  std::vector<uint32_t> dominators_;
  std::vector<uint64_t> retained_bytes_;
  std::vector<uint32_t> retained_objects_;
  std::vector<uint32_t> preorder_;  // Of this tree, so what a node retains follows it directly.
};

}  // namespace qtrtrace
