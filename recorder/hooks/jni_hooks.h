#pragma once

#include "recorder/heap/frames.h"
#include "recorder/jvm/jvm.h"
#include "recorder/log/guard.h"
#include "recorder/threads/threads.h"

namespace qtrtrace::agent {

// Intercepts the JNI functions through which native code makes objects, stores references and
// holds them. Call it on the thread that is creating the JVM.
void InstallJniHooks(JavaVM* java_vm, jvmtiEnv* jvmti, Guard& guard, Threads& threads,
                     Frames& frames);

}  // namespace qtrtrace::agent
