#pragma once

#include <string>

#include "qtrtrace/definitions.h"
#include "recorder/agent/shared_memory.h"
#include "recorder/agent/vm_settings.h"

namespace qtrtrace::agent {

// The bytes of QtrProbe.class, fitted to this JDK and to this process's addresses.
std::string LinkProbeClass(const VmSettings& vm, const SharedTables& tables, Detail detail);

}  // namespace qtrtrace::agent
