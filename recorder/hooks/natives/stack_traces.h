// The VM hides the probes' frames from a thread's own stack traces, but not from those that other
// threads take. These wrappers do.
#pragma once

#include "recorder/hooks/natives/native_call.h"

namespace qtrtrace::agent {

// Thread.getStackTrace0 returns one stack, and Thread.dumpThreads an array of them.
void HideProbesInStack(NativeCall& call);
void HideProbesInStacks(NativeCall& call);

// ThreadImpl.getThreadInfo1(long[], int maxDepth, ThreadInfo[] result)
void HideProbesInFilledInfos(NativeCall& call);
// ThreadImpl.dumpThreads0(long[], boolean, boolean), with an int maxDepth after early JDK 8s.
void HideProbesInReturnedInfos(NativeCall& call);
void HideProbesInLimitedInfos(NativeCall& call);

}  // namespace qtrtrace::agent
