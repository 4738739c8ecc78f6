#pragma once

#include <cstddef>

#include "absl/status/status.h"
#include "qtrtrace/profile.h"
#include "qtrtrace/table.h"

namespace qtrtrace {

// Writes the widest frames of a flame graph, widest first, as `parent` (a row), `name`, `bytes` and
// `is_type`. Without call stacks, a site's package and class stand in for its callers.
absl::Status WriteFlameGraph(const AllocationProfile& profile, size_t max_frames, TableSink& sink);

}  // namespace qtrtrace
