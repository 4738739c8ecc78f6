#pragma once

#include <ostream>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "qtrtrace/command.h"

namespace qtrtrace::telemetry {

// As `execution` and `new_tlab`, in the order of SampleKind.
std::vector<std::string> SampleKindNames();

// The samples of the context's `kind` option, as the collapsed stacks that flame graph tools read.
// Allocations count bytes and end in their class; other samples count themselves. Without the
// option it takes the first kind that the trace has.
absl::Status WriteCollapsedSamples(CommandContext& context, std::ostream& out);

}  // namespace qtrtrace::telemetry
