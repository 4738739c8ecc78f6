// The steps from a JVM that has run nothing to one that is being recorded, or can be.
#pragma once

#include "recorder/agent/recorder.h"

namespace qtrtrace::agent {

// As soon as JNI works, and before any rewritten code runs.
void DefineProbeClass(Recorder& recorder, JNIEnv* jni);

// Once the JVM is initialised. Until then, probes do nothing. Fails if the trace cannot be created.
absl::Status StartAgent(Recorder& recorder, JNIEnv* jni);

}  // namespace qtrtrace::agent
