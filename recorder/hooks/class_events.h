// Logs the classes that the JVM loads and prepares.
#pragma once

#include "recorder/threads/threads.h"

namespace qtrtrace::agent {

void OnClassLoaded(jvmtiEnv* jvmti, JNIEnv* jni, Threads& threads, jclass type);
void OnClassPrepared(jvmtiEnv* jvmti, JNIEnv* jni, Threads& threads, jclass type);

}  // namespace qtrtrace::agent
