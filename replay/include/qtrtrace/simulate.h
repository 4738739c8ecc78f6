#pragma once

#include <span>

#include "absl/status/status.h"
#include "qtrtrace/api.h"
#include "qtrtrace/collectors.h"
#include "qtrtrace/progress.h"
#include "qtrtrace/table.h"
#include "qtrtrace/trace_reader.h"
#include "qtrtrace/window.h"

namespace qtrtrace {

// Runs all the collectors over one replay, and writes their results as `qtr-replay simulate` does.
// Objects that are older than the trace count as its first allocations. Only work within the
// window is given, and none for the initial heap of a trace that starts late.
QTR_API absl::Status Simulate(const TraceReader& trace, std::span<Collector* const> collectors,
                              TableSink& sink, const Progress& progress = {},
                              const Window& window = {});

}  // namespace qtrtrace
