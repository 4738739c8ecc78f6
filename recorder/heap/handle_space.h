#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <mutex>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "recorder/probes/shared_memory.h"

namespace qtrtrace::agent {

// Deals out the handles that probes put into new objects. Thread-safe.
class HandleSpace {
 public:
  // `on_low` asks for recycling, early enough that threads rarely have to wait for it.
  HandleSpace(SharedTables& tables, uint32_t size, std::function<void()> on_low);

  // Gives the thread its next run of handles. Throws if all belong to live objects.
  void Take(ProbeState& thread);
  // One for an object that the program hashes while nothing is recorded. Throws likewise.
  Handle TakeStale();
  // For a new recording, which knows none of those that have been dealt out.
  void MakeAllStale();
  void ForgetThread(const ProbeState& thread);

  // Between these two, find the handles of all objects in the heap.
  void BeginRecycling();
  void EndRecycling(const std::vector<Handle>& in_heap);
  // Instead of EndRecycling, so that no thread waits for ever.
  void GiveUpRecycling();

 private:
  struct Run {
    Handle first = 0;
    Handle limit = 0;
  };

  Run TakeRun(std::unique_lock<std::mutex>& lock, uint32_t taker);

  SharedTables& tables_;
  const Run whole_;
  const std::function<void()> on_low_;
  std::mutex mutex_;
  std::condition_variable recycled_;
  std::deque<Run> free_;
  uint32_t free_count_;
  uint32_t low_mark_;
  Run stale_run_;
  bool is_low_ = false;
  bool has_recycled_ = false;
  // A thread may be about to install a handle from the run before its current one.
  absl::flat_hash_map<uint32_t, std::array<Run, 2>> recent_by_thread_;
  std::vector<Run> unaccounted_;  // May reach the heap after it has been searched.
};

}  // namespace qtrtrace::agent
