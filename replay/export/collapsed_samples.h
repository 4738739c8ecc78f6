#pragma once

#include <ostream>

#include "absl/status/status.h"
#include "qtrtrace/command.h"

namespace qtrtrace::telemetry {

// The samples of the context's `kind` option, as the collapsed stacks that flame graph tools read.
// Allocations count bytes and end in their class; other samples count themselves. Without the
// option it takes the first kind that the trace has.
absl::Status WriteCollapsedSamples(CommandContext& context, std::ostream& out);

}  // namespace qtrtrace::telemetry
