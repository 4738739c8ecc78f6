#pragma once

#include "recorder/agent/jvm.h"

namespace qtrtrace::agent {

// Intercepts the JNI functions through which native code makes objects, stores references and
// holds them.
void InstallJniHooks(jvmtiEnv* jvmti);

}  // namespace qtrtrace::agent
