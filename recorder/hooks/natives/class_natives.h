// Wrappers of the native methods that define classes and modules.
#pragma once

#include "recorder/hooks/natives/native_call.h"

namespace qtrtrace::agent {

// (ClassLoader, Class, String, byte[], int, int, ProtectionDomain, boolean, int flags, Object)
void DefineLookupClass(NativeCall& call);
// (Class host, byte[], Object[] patches)
void DefineAnonymousClass(NativeCall& call);
// (ClassLoader, String, bytes, int, int, ProtectionDomain, String source). In JDK 8 the loader is
// the receiver.
void DefineClass(NativeCall& call);
// (Object[] signers), which a class keeps in a hidden field.
void SetSigners(NativeCall& call);
// (Module, ...). A loader keeps its modules.
void DefineModule(NativeCall& call);

}  // namespace qtrtrace::agent
