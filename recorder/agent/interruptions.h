// The VM may load a class or link a call at nearly any instruction, the first time it runs. Time
// then advances under references that the frame takes for clean. Every such reference leads back to
// an object that the thread has mentioned since time last advanced, so those are released once more
// after the interruption. An object that did die just before it thus dies just after it instead.
#pragma once

#include <cstdint>
#include <mutex>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "recorder/agent/thread_log.h"

namespace qtrtrace::agent {

// For the Java methods that the VM calls. A virtual thread may end one on another carrier than it
// began on. Thread-safe.
class Upcalls {
 public:
  void Begin(ThreadLog& log) {
    Interrupted frame = {log.RecentMentions(),
                         std::exchange(log.probe_state().capture_location, 0)};
    const std::lock_guard lock(mutex_);
    by_thread_[log.thread()].push_back(std::move(frame));
  }

  void End(ThreadLog& log) {
    std::unique_lock lock(mutex_);
    const auto found = by_thread_.find(log.thread());
    if (found == by_thread_.end()) return;  // It began before the recording did.
    const Interrupted frame = std::move(found->second.back());
    found->second.pop_back();
    if (found->second.empty()) by_thread_.erase(found);
    lock.unlock();
    log.Release(frame.held);
    log.probe_state().capture_location = frame.capture_location;
  }

 private:
  struct Interrupted {
    std::vector<Handle> held;
    uint32_t capture_location = 0;
  };

  std::mutex mutex_;
  absl::flat_hash_map<uint32_t, std::vector<Interrupted>> by_thread_;
};

}  // namespace qtrtrace::agent
