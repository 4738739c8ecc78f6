#pragma once

#include <ostream>

#include "qtrtrace/api.h"
#include "qtrtrace/heap_graph.h"

namespace qtrtrace {

// Writes a heap dump for Eclipse MAT, VisualVM and the like. A trace has no primitive values, so
// arrays hold zeros and instances have `<unrecorded>` fields that make up their size. Nor does it
// have the class hierarchy: only superclasses that declare reference fields appear. Weak referents
// are null.
QTR_API void WriteHprof(const HeapGraph& graph, const Definitions& definitions, std::ostream& out);

}  // namespace qtrtrace
