#pragma once

#include <atomic>
#include <cstdint>
#include <shared_mutex>

#include "absl/functional/function_ref.h"
#include "recorder/jvm/jvm.h"

namespace qtrtrace::agent {

// Keeps a debugger, or Thread.suspend, from stopping a thread while others could wait for it. A
// suspended thread runs on in native code until it next calls the JVM, so it must also be kept from
// taking a lock just then. Thread-safe.
class SuspensionGate {
 public:
  // While one exists, its thread is not suspended. They nest.
  class Shut {
   public:
    Shut(SuspensionGate& gate, JNIEnv* jni);
    ~Shut();
    Shut(const Shut&) = delete;
    Shut& operator=(const Shut&) = delete;

   private:
    SuspensionGate& gate_;
  };

  // Runs `suspend`, which must leave the calling thread running, when no thread has the gate shut.
  void Pass(JNIEnv* jni, absl::FunctionRef<void()> suspend);

 private:
  template <typename Lock>
  Lock TakeWhileRunning(JNIEnv* jni);

  std::shared_mutex mutex_;
  std::atomic<uint64_t> suspensions_ = 0;
};

}  // namespace qtrtrace::agent
