#pragma once

#include <span>

#include "qtrtrace/heap_graph.h"
#include "replay/engine/graph/object_graph.h"

namespace qtrtrace {

// Copies a graph whose nodes are all alive. In `known_roots` a node is an ObjectIndex, and its
// first kind counts.
HeapGraph CaptureHeap(const ObjectGraph& graph, std::span<const HeapGraph::Root> known_roots,
                      const Moment& at);

}  // namespace qtrtrace
