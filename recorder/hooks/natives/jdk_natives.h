// What particular native methods of the JDK need.
#pragma once

#include "recorder/hooks/natives/native_call.h"
#include "recorder/hotspot/names.h"

namespace qtrtrace::agent {

struct NativeRule {
  // The compilers replace the method or probes call it, or it is dealt with where it is called.
  bool stays_unwrapped = false;
  // The VM stores into its arguments, and into the elements of those that are arrays.
  bool writes_arguments = false;
  // It is part of making an exception, which the VM does in the middle of an instruction.
  bool may_interrupt = false;
  // The probes call it too, for stores that they have logged.
  bool serves_probes = false;
  // Must call Proceed once. Also runs before recording has begun.
  void (*around)(NativeCall&) = nullptr;
};

NativeRule RuleFor(const MethodName& method, const VmSettings& vm);

}  // namespace qtrtrace::agent
