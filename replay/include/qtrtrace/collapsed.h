#pragma once

#include <ostream>
#include <string>

#include "qtrtrace/api.h"
#include "qtrtrace/profile.h"

namespace qtrtrace {

// The collapsed format has no quoting, so this replaces its separators in a frame's name.
QTR_API std::string CollapsedName(std::string name);
// A line `caller;method;type bytes` for each stack, as flame graph tools read it.
QTR_API void WriteCollapsedStacks(const AllocationProfile& profile, std::ostream& out);

}  // namespace qtrtrace
