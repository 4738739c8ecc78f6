#pragma once

#include "recorder/hooks/class_hook.h"
#include "recorder/hooks/probe_natives.h"
#include "recorder/hotspot/vm_settings.h"
#include "recorder/snapshot/snapshots.h"

namespace qtrtrace::agent {

// What wrapped native methods work with.
struct NativeParts {
  jvmtiEnv* jvmti;
  const VmSettings& vm;
  Headers& headers;
  SuspensionGate& gate;
  Guard& guard;
  Heap& heap;
  Frames& frames;
  Threads& threads;
  Snapshots& snapshots;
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
  template <typename T = jobject>
  T& result() const {
    return *static_cast<T*>(ResultAddress());
  }
  // Runs the method itself, with the arguments as they are now.
  virtual void Proceed() = 0;

 private:
  virtual void* ResultAddress() const = 0;
  virtual void* ArgumentAddress(size_t index) const = 0;
};

// Runs `body` in a session, if the method has returned normally. The agent may be paused.
template <typename Body>
void AfterSuccess(NativeCall& call, Body body) {
  if (!call.parts().guard.is_ready() || call.jni()->ExceptionCheck() != 0) return;
  call.parts().guard.Run([&] {
    Heap::Session session = call.parts().threads.OpenSession(call.jni());
    body(session);
  });
}

}  // namespace qtrtrace::agent
