// Wrappers of the native methods of Thread, and of those that describe it.
#pragma once

#include "recorder/hooks/natives/native_call.h"

namespace qtrtrace::agent {

// Class.getDeclaredFields0(boolean publicOnly)
void HideThreadFields(NativeCall& call);
// Thread.start0, suspend0 and stop0
void StartWithLargerStack(NativeCall& call);
void SuspendOutsideAgent(NativeCall& call);
void StopBetweenStores(NativeCall& call);

}  // namespace qtrtrace::agent
