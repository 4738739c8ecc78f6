#pragma once

#include "recorder/hooks/class_hook.h"
#include "recorder/hooks/probe_natives.h"
#include "recorder/hotspot/vm_settings.h"

namespace qtrtrace::agent {

// What wrapped native methods work with.
struct NativeParts {
  jvmtiEnv* jvmti;
  const VmSettings& vm;
  Guard& guard;
  Heap& heap;
  Sites& sites;
  Threads& threads;
  ClassHook& class_hook;
  const ProbeParts& probes;
};

// One call of a wrapped method.
class NativeCall {
 public:
  virtual ~NativeCall() = default;

  virtual const NativeParts& parts() const = 0;
  virtual JNIEnv* jni() const = 0;
  // Argument 0 is the receiver, or the class of a static method.
  template <typename T>
  T& Argument(size_t index) const {
    return *static_cast<T*>(ArgumentAddress(index));
  }
  virtual jobject& result() = 0;
  // Runs the method itself, with the arguments as they are now.
  virtual void Proceed() = 0;

 private:
  virtual void* ArgumentAddress(size_t index) const = 0;
};

}  // namespace qtrtrace::agent
