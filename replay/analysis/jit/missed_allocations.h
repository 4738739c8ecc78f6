#pragma once

#include "absl/status/status.h"
#include "qtrtrace/command.h"

namespace qtrtrace::telemetry {

// `jit --missed`: joins the sites whose objects stay in their frame with what C2 did to them.
absl::Status ShowMissedAllocations(CommandContext& context);

}  // namespace qtrtrace::telemetry
