#pragma once

#include "absl/status/status.h"
#include "qtrtrace/command.h"
#include "replay/analysis/heap/named_heap.h"

namespace qtrtrace {

// Writes the dominator tree, a row for all siblings of one type that are held in the same way. The
// insides of a collection and the links of a list count towards the row that has it.
absl::Status WriteHeapTree(NamedHeap& heap, CommandContext& context);

}  // namespace qtrtrace
