#pragma once

#include <jni.h>

namespace qtrtrace::agent {

class Recorder;

// Collects the heap, and finds which handles are free again.
void RecycleHandles(Recorder& recorder, JNIEnv* jni);

}  // namespace qtrtrace::agent
