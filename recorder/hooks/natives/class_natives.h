// Wrappers of the native methods that define classes and modules.
#pragma once

#include "recorder/hooks/natives/native_call.h"

namespace qtrtrace::agent {

// (ClassLoader, Class, String, byte[], int, int, ProtectionDomain, boolean, int flags, Object)
void DefineLookupClass(NativeCall& call);
// (Class host, byte[], Object[] patches)
void DefineAnonymousClass(NativeCall& call);
// A class keeps its protection domain in a field that most JDKs hide.
template <size_t kDomain>
void DefineClass(NativeCall& call) {
  call.Proceed();
  AfterSuccess(call, [&](Heap::Session& session) {
    session.Pin(call.result(), session.Announce(call.Argument<jobject>(kDomain)));
  });
}
// (Object[] signers). Likewise.
void SetSigners(NativeCall& call);
// (Module, ...). A loader keeps its modules.
void DefineModule(NativeCall& call);

}  // namespace qtrtrace::agent
