#pragma once

#include <cstdint>
#include <string>

#include "qtrtrace/definitions.h"
#include "qtrtrace/table_writers.h"

namespace qtrtrace {

// For a run whose late_by_nanos is not 0.
inline std::string LateStartNote(const RunInfo& run) {
  return "Recording began late, " +
         FormatCell(static_cast<int64_t>(run.late_by_nanos), Unit::kNanos) +
         " into the run. What was alive then is the (initial heap): it counts as live, but not as "
         "allocated, and has no lines.";
}

}  // namespace qtrtrace
