#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "qtrtrace/lifetime.h"

namespace qtrtrace {

// The live heap just after one event. A node is an index into `objects`.
struct HeapGraph {
  // The slot of the edge from an instance to its class object.
  static constexpr uint32_t kClassSlot = UINT32_MAX;

  struct Edge {
    uint32_t target = 0;
    uint32_t slot = 0;
  };
  struct Root {
    uint32_t node = 0;
    RootKind kind = RootKind::kFrame;
  };
  struct WeakEdge {
    uint32_t holder = 0;
    Edge edge;
  };

  Moment at;
  std::vector<Object> objects;       // In order of birth.
  std::vector<uint64_t> first_edge;  // One more than there are objects.
  std::vector<Edge> edges;           // Strong and not null, by holder and then by slot.
  std::vector<WeakEdge> weak_edges;  // To live objects, by holder.
  // They reach every object, and no node is listed twice. A trace does not say when a frame takes
  // hold of an object, so the kFrame roots are the fewest that explain what no other root reaches.
  std::vector<Root> roots;

  std::span<const Edge> Referents(uint32_t node) const {
    return std::span(edges).subspan(first_edge[node], first_edge[node + 1] - first_edge[node]);
  }
};

}  // namespace qtrtrace
