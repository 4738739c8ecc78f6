#pragma once

#include "absl/status/status.h"
#include "qtrtrace/command.h"

namespace qtrtrace {

// Collections, compilations and live bytes on one time line, in the JSON trace event format that
// Perfetto opens.
absl::Status ExportPerfetto(CommandContext& context);

}  // namespace qtrtrace
