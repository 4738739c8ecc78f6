// The steps from a JVM that has run nothing to one that is being recorded.
#pragma once

#include "recorder/agent/recorder.h"

namespace qtrtrace::agent {

// As soon as JNI works, and before any rewritten code runs.
void DefineProbeClass(Recorder& recorder, JNIEnv* jni);

// Once the JVM is initialised. Until then, probes do nothing.
void StartRecording(Recorder& recorder, JNIEnv* jni);

}  // namespace qtrtrace::agent
