#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "recorder/jvm/jvm.h"
#include "recorder/log/thread_log.h"

namespace qtrtrace::agent {

// The references that native methods hold. They are released as frames release theirs.
class NativeFrames {
 public:
  struct Mark {
    size_t first_held = 0;
    jmethodID method = nullptr;
    uint32_t location = 0;
  };

  // Returns what Leave needs to go back to the enclosing frame.
  Mark Enter(jmethodID method, uint32_t location) {
    return std::exchange(current_, {held_.size(), method, location});
  }
  void Leave(const Mark& enclosing, ThreadLog& log);
  // The outermost frame is that of native code that has attached its thread.
  void LeaveAll(ThreadLog& log) { ReleaseFrom(0, log); }
  void PushLocalFrame() { local_frames_.push_back(held_.size()); }
  void PopLocalFrame(ThreadLog& log);

  jmethodID method() const { return current_.method; }  // The innermost wrapped one, or null.
  uint32_t location() const { return current_.location; }

  // `local` is null for an argument, which is held until the method returns.
  void Hold(jobject local, Hash object) {
    // Some JNI functions are built on others, and hand on their reference.
    const bool is_held = local != nullptr && !held_.empty() && held_.back().local == local &&
                         held_.back().object == object;
    if (!is_held) held_.push_back({local, object});
  }
  void Drop(jobject local, ThreadLog& log);
  // Nothing that it holds now will be released, as that belongs to an earlier recording.
  void Forget() { std::ranges::fill(held_, Held{}); }

 private:
  struct Held {
    jobject local;
    Hash object;
  };

  void ReleaseFrom(size_t first, ThreadLog& log);

  std::vector<Held> held_;
  std::vector<size_t> local_frames_;
  Mark current_;
};

}  // namespace qtrtrace::agent
