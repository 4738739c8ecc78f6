#pragma once

#include <condition_variable>
#include <mutex>

#include "recorder/agent/jvm.h"

namespace qtrtrace::agent {

class Recorder;

// The agent's one thread inside the JVM. It takes the periodic snapshots and recycles handles.
// The program does not find it among its threads.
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

  Recorder& recorder_;
  jthread thread_ = nullptr;
  std::mutex mutex_;
  std::condition_variable requested_;
  bool wants_recycling_ = false;
};

}  // namespace qtrtrace::agent
