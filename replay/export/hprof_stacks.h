#pragma once

#include "absl/status/statusor.h"
#include "qtrtrace/command.h"
#include "qtrtrace/hprof.h"

namespace qtrtrace {

// If the stacks are too many, those with the fewest live bytes keep only their innermost frames.
absl::StatusOr<StackTraces> TracesOf(const HeapGraph& heap, const CommandContext& context);

}  // namespace qtrtrace
