#pragma once

#include "recorder/jvm/jvm.h"
#include "recorder/log/guard.h"
#include "recorder/threads/threads.h"

namespace qtrtrace::agent {

// Intercepts the JNI functions through which native code makes objects, stores references and
// holds them.
void InstallJniHooks(jvmtiEnv* jvmti, Guard& guard, Threads& threads);

}  // namespace qtrtrace::agent
