#pragma once

#include <chrono>

#include "recorder/agent/jvm.h"

namespace qtrtrace::agent {

class Recorder;

// The agent's one thread inside the JVM. It takes the periodic snapshots, recycles handles and ends
// a trace that is full. The program does not find it among its threads.
class ServiceThread {
 public:
  explicit ServiceThread(Recorder& recorder) : recorder_(recorder) {}

  // Makes the Thread object, which runs Java code. Call it before recording begins.
  void Create(JNIEnv* jni);
  void Start();
  bool IsOwnThread(JNIEnv* jni, jthread thread) const {
    return jni->IsSameObject(thread, thread_) != 0;
  }

  void RequestRecycling();

 private:
  void Run(JNIEnv* jni);
  void EndAtMaxSize(JNIEnv* jni);
  // Returns whether recycling was requested before the deadline.
  bool AwaitRequest(std::chrono::steady_clock::time_point deadline);

  Recorder& recorder_;
  jthread thread_ = nullptr;
  // Not a condition variable: an exiting JVM waits 300 ms for a thread that seems to be running
  // native code.
  jrawMonitorID monitor_ = nullptr;
  bool wants_recycling_ = false;
};

}  // namespace qtrtrace::agent
