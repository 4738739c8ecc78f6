// The VM may load a class or link a call at nearly any instruction, the first time it runs. Time
// then advances under references that the frame takes for clean. Every such reference leads back to
// an object that the thread has mentioned since time last advanced, so those are released once more
// after the interruption. An object that did die just before it thus dies just after it instead.
#pragma once

#include <cstdint>
#include <mutex>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "recorder/agent/thread_log.h"

namespace qtrtrace::agent {

// For the Java methods that the VM calls. A virtual thread may end one on another carrier than it
// began on. Thread-safe.
class Upcalls {
 public:
  void Begin(ThreadLog& log) {
    std::vector<Handle> held = log.RecentMentions();
    const std::lock_guard lock(mutex_);
    by_thread_[log.thread()].push_back(std::move(held));
  }

  void End(ThreadLog& log) {
    std::unique_lock lock(mutex_);
    const auto found = by_thread_.find(log.thread());
    if (found == by_thread_.end()) return;  // It began before the recording did.
    const std::vector<Handle> held = std::move(found->second.back());
    found->second.pop_back();
    if (found->second.empty()) by_thread_.erase(found);
    lock.unlock();
    log.Release(held);
  }

 private:
  std::mutex mutex_;
  absl::flat_hash_map<uint32_t, std::vector<std::vector<Handle>>> by_thread_;
};

}  // namespace qtrtrace::agent
