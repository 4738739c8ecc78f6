#pragma once

#include <cstdint>
#include <ostream>
#include <vector>

#include "qtrtrace/api.h"
#include "qtrtrace/heap_graph.h"

namespace qtrtrace {

// Where the objects of a heap were allocated, and which of them the stacks hold.
struct StackTraces {
  std::vector<std::vector<CallSite>> traces;  // Innermost first, the allocating frame included.
  std::vector<uint32_t> of_object;            // By node, or empty.
  std::vector<HeapGraph::Root> roots;         // From LikeliestRoots, or empty for the graph's own.
};

// Writes a heap dump for Eclipse MAT, VisualVM and the like. A trace has no primitive values, so
// arrays hold zeros and instances have `<unrecorded>` fields that make up their size. Nor does it
// have the class hierarchy: only superclasses that declare reference fields appear. Weak referents
// are null.
QTR_API void WriteHprof(const HeapGraph& graph, const Definitions& definitions, std::ostream& out,
                        const StackTraces& traces = {});

}  // namespace qtrtrace
