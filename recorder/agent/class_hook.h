// Has every class rewritten as the JVM loads or redefines it.
#pragma once

#include <jvmti.h>

namespace qtrtrace::agent {

// `jvmti` must be able to retransform classes, which puts it after the agents that cannot.
void InstallClassHook(jvmtiEnv* jvmti, jvmtiEventCallbacks& callbacks);

// Agents see a class in the order of their environments. This takes a new one, so that the code
// that an agent loaded in the meantime adds gets its probes too.
void MoveClassHookLast();

}  // namespace qtrtrace::agent
