#pragma once

#include <vector>

#include "absl/status/status.h"
#include "qtrtrace/command.h"
#include "replay/analysis/check/findings.h"

namespace qtrtrace {

// Adds what `leaks` finds, except for structures that a span both makes and lets go of: the steady
// phase of a test suite is often one test's loop, and what that builds is its result.
absl::Status AddLeakFaults(CommandContext& context, std::vector<CheckFinding>& faults);

}  // namespace qtrtrace
