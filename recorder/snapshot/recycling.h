#pragma once

#include "recorder/heap/handle_space.h"
#include "recorder/jvm/jvm.h"
#include "recorder/threads/threads.h"

namespace qtrtrace::agent {

// Collects the heap, and finds which handles are free again. No snapshot may be taken meanwhile.
void RecycleHandles(JavaVM* java_vm, JNIEnv* jni, Threads& threads, HandleSpace& handles);

}  // namespace qtrtrace::agent
