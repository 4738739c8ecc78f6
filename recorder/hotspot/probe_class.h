#pragma once

#include <string>

#include "recorder/hotspot/vm_settings.h"
#include "recorder/probes/constants.h"

namespace qtrtrace::agent {

// The bytes of QtrProbe.class, fitted to this JDK and to this process's addresses.
std::string LinkProbeClass(const VmSettings& vm, ProbeConstants constants);

}  // namespace qtrtrace::agent
