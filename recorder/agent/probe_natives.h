#pragma once

#include "recorder/agent/jvm.h"

namespace qtrtrace::agent {

// Binds the slow paths of QtrProbe. From JDK 9, HotSpot prints a warning unless the two topmost
// Java frames are the boot loader's.
void RegisterProbeNatives(JNIEnv* jni);

}  // namespace qtrtrace::agent
