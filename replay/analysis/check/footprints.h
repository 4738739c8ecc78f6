#pragma once

#include "absl/status/statusor.h"
#include "qtrtrace/command.h"
#include "replay/analysis/check/baseline.h"

namespace qtrtrace {

// Replays the trace once. The total is that of a span that covers all of the window.
absl::StatusOr<Footprints> MeasureFootprints(CommandContext& context);

// Adds the run of another JVM. Totals add up, spans of one name are pooled, and of two peaks the
// higher counts.
void AddFootprints(const Footprints& other, Footprints& all);

}  // namespace qtrtrace
