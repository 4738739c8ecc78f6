// Stands between the JVM and native methods. A native method holds its arguments until it returns,
// what it returns may be new, and some of the JDK's write references or define classes unseen.
#pragma once

#include "recorder/hooks/natives/native_call.h"

namespace qtrtrace::agent {

// The address to bind the method to: `function` itself if it needs no wrapper. The parts must last.
void* WrapNative(const NativeParts& parts, JNIEnv* jni, jmethodID method, void* function);

}  // namespace qtrtrace::agent
