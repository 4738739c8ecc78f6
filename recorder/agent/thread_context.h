// What the agent keeps for each operating-system thread that runs Java code.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "recorder/agent/heap.h"
#include "recorder/agent/thread_log.h"

namespace qtrtrace::agent {

// The index in the trace of the thread that stands for the VM itself.
inline constexpr uint32_t kVmThread = 0;

// The references that native methods hold. They are released as frames release theirs.
class NativeFrames {
 public:
  struct Mark {
    size_t first_held = 0;
    uint32_t location = 0;
  };

  // Returns what Leave needs to go back to the enclosing frame.
  Mark Enter(uint32_t location) { return std::exchange(current_, {held_.size(), location}); }
  void Leave(const Mark& enclosing, ThreadLog& log);
  void PushLocalFrame() { local_frames_.push_back(held_.size()); }
  void PopLocalFrame(ThreadLog& log);

  bool in_native_method() const { return current_.location != 0; }
  uint32_t location() const { return current_.location; }

  // `local` is null for an argument, which is held until the method returns.
  void Hold(jobject local, Handle object) { held_.push_back({local, object}); }
  void Drop(jobject local, ThreadLog& log);

 private:
  struct Held {
    jobject local;
    Handle object;
  };

  void ReleaseFrom(size_t first, ThreadLog& log);

  std::vector<Held> held_;
  std::vector<size_t> local_frames_;
  Mark current_;
};

class ThreadContext {
 public:
  // The calling thread's. Its Java thread enters the trace if it has not yet.
  static ThreadContext& Current(JNIEnv* jni);
  // For a thread that is known to have run a probe.
  static ThreadContext& Attached();
  static void End(JNIEnv* jni, jthread thread);

  ThreadLog& log() const { return *log_; }
  bool runs_virtual_thread() const { return log_->thread() != platform_thread_; }
  NativeFrames& native_frames() { return native_frames_; }

  // Returns the thread's index in the trace.
  uint32_t StartVirtualThread(JNIEnv* jni, jthread thread);
  void EndVirtualThread(JNIEnv* jni, jthread thread);
  void SwitchToCarrier() { log_->SwitchThread(platform_thread_); }

 private:
  ThreadContext();
  void StartJavaThread(JNIEnv* jni);
  uint32_t StartThread(Heap::Session& session, jthread thread, bool is_virtual);

  ThreadLog* log_;
  bool has_java_thread_ = false;
  uint32_t platform_thread_ = kVmThread;
  NativeFrames native_frames_;
};

}  // namespace qtrtrace::agent
