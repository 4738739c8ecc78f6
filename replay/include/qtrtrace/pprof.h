#pragma once

#include <ostream>

#include "absl/status/status.h"
#include "qtrtrace/api.h"
#include "qtrtrace/profile.h"

namespace qtrtrace {

// A pprof heap profile with the sample types alloc_objects, alloc_space, inuse_objects and
// inuse_space. The label `object` is the type allocated.
QTR_API absl::Status WritePprof(const AllocationProfile& profile, std::ostream& out);

}  // namespace qtrtrace
