// Stands in for the VM's identity hashes. An object that no probe has seen is announced when the
// program asks for its hash, as the VM's own count is neither random nor atomic.
#pragma once

#include "recorder/hooks/natives/native_call.h"

namespace qtrtrace::agent {

// `vm_hash_code` is the VM's function behind Object.hashCode. The parts must last.
void InstallIdentityHashes(const NativeParts& parts, VmHashCode vm_hash_code);

// What to bind Object.hashCode and System.identityHashCode to.
void* HashCodeEntry();
void* IdentityHashCodeEntry();

}  // namespace qtrtrace::agent
