#pragma once

#include <atomic>
#include <chrono>
#include <functional>
#include <mutex>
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

  // Follows the completion of the trace.
  using OnComplete = std::function<void(bool at_max_size)>;

  // With `snapshot_seconds` 0, it takes only the roots.
  ServiceThread(const Parts& parts, double snapshot_seconds, OnComplete on_complete)
      : parts_(parts), snapshot_seconds_(snapshot_seconds), on_complete_(std::move(on_complete)) {}

  // Makes the Thread object, which runs Java code. Call it before recording begins.
  void Create(JNIEnv* jni);
  void Start();

  void RequestRecycling();

  // Takes the last snapshot and completes the trace, on the calling thread.
  void EndTrace(JNIEnv* jni, bool at_max_size = false);
  // The same for a thread that is not the JVM's. It gives up if the JVM has stopped its threads.
  void EndTraceFromOutside();

 private:
  void Run(JNIEnv* jni);
  // Returns whether recycling was requested before the deadline.
  bool AwaitRequest(std::chrono::steady_clock::time_point deadline);

  const Parts parts_;
  const double snapshot_seconds_;
  const OnComplete on_complete_;
  std::atomic<bool> wants_end_ = false;
  std::atomic<bool> is_ending_ = false;
  std::mutex end_mutex_;
  jthread thread_ = nullptr;
  // Not a condition variable: an exiting JVM waits 300 ms for a thread that seems to be running
  // native code.
  jrawMonitorID monitor_ = nullptr;
  bool wants_recycling_ = false;
};

}  // namespace qtrtrace::agent
