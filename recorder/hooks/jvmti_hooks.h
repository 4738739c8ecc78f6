#pragma once

#include "recorder/heap/frames.h"
#include "recorder/jvm/suspension_gate.h"

namespace qtrtrace::agent {

// Has debuggers and other agents pass the gate when they suspend threads, and tells `frames` when
// they have redefined classes.
void InstallJvmtiHooks(JavaVM* java_vm, jvmtiEnv* jvmti, SuspensionGate& gate, Frames& frames);

}  // namespace qtrtrace::agent
