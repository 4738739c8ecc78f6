#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "qtrtrace/api.h"
#include "qtrtrace/heap_graph.h"

namespace qtrtrace {

// A strong reference, seen from its target.
struct Referrer {
  uint32_t holder = kNoIndex;  // A node.
  uint32_t slot = 0;
};

// A heap graph's edges in reverse.
class QTR_API Referrers {
 public:
  explicit Referrers(const HeapGraph& graph);

  // What points at the node, oldest holder first.
  std::span<const Referrer> Of(uint32_t node) const {
    return std::span(referrers_).subspan(starts_[node], starts_[node + 1] - starts_[node]);
  }

 private:
  std::vector<uint64_t> starts_;
  std::vector<Referrer> referrers_;
};

}  // namespace qtrtrace
