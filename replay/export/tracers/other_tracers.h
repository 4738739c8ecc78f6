// Exports for the simulators of earlier tracers. Both take the `output`, `force` and `uses`
// options.
#pragma once

#include "absl/status/status.h"
#include "qtrtrace/command.h"

namespace qtrtrace {

// An Elephant Tracks 1 trace with its deaths in place, and its names file: the output's path with
// the extension `.names`, unless the `names` option gives another.
absl::Status ExportElephantTracks(CommandContext& context);

// A folder with QTR-tool's `trace` and its three lists.
absl::Status ExportQtrTool(CommandContext& context);

}  // namespace qtrtrace
