#pragma once

#include <chrono>
#include <functional>
#include <utility>

#include "recorder/jvm/jvm.h"
#include "recorder/log/guard.h"
#include "recorder/snapshot/snapshots.h"

namespace qtrtrace::agent {

// The agent's one thread inside the JVM. It takes the periodic snapshots, recycles handles and ends
// a trace that is full. The program does not find it among its threads.
class ServiceThread {
 public:
  struct Parts {
    JavaVM* java_vm;
    jvmtiEnv* jvmti;
    instrument::Catalog& catalog;
    Output& output;
    Guard& guard;
    HandleSpace& handles;
    Threads& threads;
    Snapshots& snapshots;
  };

  // With `snapshot_seconds` 0, it takes only the roots. `on_full` follows an end at the size limit.
  ServiceThread(const Parts& parts, double snapshot_seconds, std::function<void()> on_full)
      : parts_(parts), snapshot_seconds_(snapshot_seconds), on_full_(std::move(on_full)) {}

  // Makes the Thread object, which runs Java code. Call it before recording begins.
  void Create(JNIEnv* jni);
  void Start();

  void RequestRecycling();

 private:
  void Run(JNIEnv* jni);
  void EndAtMaxSize(JNIEnv* jni);
  // Returns whether recycling was requested before the deadline.
  bool AwaitRequest(std::chrono::steady_clock::time_point deadline);

  const Parts parts_;
  const double snapshot_seconds_;
  const std::function<void()> on_full_;
  jthread thread_ = nullptr;
  // Not a condition variable: an exiting JVM waits 300 ms for a thread that seems to be running
  // native code.
  jrawMonitorID monitor_ = nullptr;
  bool wants_recycling_ = false;
};

}  // namespace qtrtrace::agent
