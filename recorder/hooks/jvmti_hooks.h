#pragma once

#include "recorder/jvm/suspension_gate.h"

namespace qtrtrace::agent {

// Has debuggers and other agents pass the gate when they suspend threads.
void InstallJvmtiHooks(JavaVM* java_vm, jvmtiEnv* jvmti, SuspensionGate& gate);

}  // namespace qtrtrace::agent
