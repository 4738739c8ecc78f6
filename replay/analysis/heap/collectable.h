#pragma once

#include <vector>

#include "qtrtrace/definitions.h"
#include "qtrtrace/heap_graph.h"

namespace qtrtrace {

// Marks the references that hold what they do only until the collector gets round to it: soft
// references, finalizers, cleaners, and entries of weak maps and thread-locals whose key is dead.
// They pile up in a run with few collections, but are no leak.
std::vector<bool> FindCollectable(const HeapGraph& heap, const Definitions& definitions);

}  // namespace qtrtrace
