#include "recorder/jvm/suspension_gate.h"

#include <mutex>

namespace qtrtrace::agent {
namespace {

thread_local int shut_depth = 0;
// The thread has been in the JVM since this many suspensions, so none of them holds it now.
thread_local uint64_t suspensions_outlasted = 0;

}  // namespace

template <typename Lock>
Lock SuspensionGate::TakeWhileRunning(JNIEnv* jni) {
  while (true) {
    Lock lock(mutex_);
    if (suspensions_ == suspensions_outlasted) return lock;
    suspensions_outlasted = suspensions_;
    lock.unlock();
    jni->ExceptionCheck();  // Like any JNI call, it waits while the thread is suspended.
  }
}

SuspensionGate::Shut::Shut(SuspensionGate& gate, JNIEnv* jni) : gate_(gate) {
  if (shut_depth++ == 0) gate.TakeWhileRunning<std::shared_lock<std::shared_mutex>>(jni).release();
}

SuspensionGate::Shut::~Shut() {
  if (--shut_depth == 0) gate_.mutex_.unlock_shared();
}

void SuspensionGate::Pass(JNIEnv* jni, absl::FunctionRef<void()> suspend) {
  if (shut_depth > 0) return suspend();  // From an event that the agent's own call has raised.
  const auto lock = TakeWhileRunning<std::unique_lock<std::shared_mutex>>(jni);
  suspend();
  ++suspensions_;
}

}  // namespace qtrtrace::agent
