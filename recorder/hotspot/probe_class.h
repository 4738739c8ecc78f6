#pragma once

#include <string>

#include "recorder/hotspot/vm_settings.h"
#include "recorder/probes/constants.h"

namespace qtrtrace::agent {

enum class ProbeForm : uint8_t { kRecording, kPaused };

// The bytes of QtrProbe.class, fitted to this JDK and to this process's addresses.
std::string LinkProbeClass(const VmSettings& vm, ProbeConstants constants, ProbeForm form);

}  // namespace qtrtrace::agent
