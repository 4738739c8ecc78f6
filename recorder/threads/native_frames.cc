#include "recorder/threads/native_frames.h"

#include <algorithm>

namespace qtrtrace::agent {

void NativeFrames::Leave(const Mark& enclosing, ThreadLog& log) {
  ReleaseFrom(current_.first_held, log);
  while (!local_frames_.empty() && local_frames_.back() > held_.size()) local_frames_.pop_back();
  current_ = enclosing;
}

void NativeFrames::PopLocalFrame(ThreadLog& log) {
  if (local_frames_.empty()) return;
  ReleaseFrom(std::max(local_frames_.back(), current_.first_held), log);
  local_frames_.pop_back();
}

void NativeFrames::Drop(jobject local, ThreadLog& log) {
  for (size_t i = held_.size(); i-- > current_.first_held;) {
    if (held_[i].local != local) continue;
    log.Release(held_[i].object);
    held_.erase(held_.begin() + static_cast<ptrdiff_t>(i));
    for (size_t& first : local_frames_) first -= first > i ? 1 : 0;
    return;
  }
}

void NativeFrames::ReleaseFrom(size_t first, ThreadLog& log) {
  for (; held_.size() > first; held_.pop_back()) {
    if (held_.back().object != 0) log.Release(held_.back().object);
  }
}

}  // namespace qtrtrace::agent
