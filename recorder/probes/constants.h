#pragma once

#include <cstdint>
#include <map>
#include <string_view>

#include "qtrtrace/definitions.h"
#include "recorder/probes/shared_memory.h"

namespace qtrtrace::agent {

// Values for the fields of QtrProbe.java that have none, by name.
using ProbeConstants = std::map<std::string_view, int64_t>;

// All that the probes know of the shared memory and of records.
ProbeConstants SharedConstants(const SharedTables& tables, Detail detail, bool has_stacks);

}  // namespace qtrtrace::agent
