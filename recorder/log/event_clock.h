// Orders the events of different threads without a shared write for each.
//
// Every event belongs to the epoch that its thread last read, and the trace is sorted by epoch.
// A thread that raises the epoch owns the new one, and its events come first in it. So before a
// thread lets others see what it has done, it need only own the current epoch: whatever they do
// afterwards sorts later. A thread that runs alone never writes here. A timer raises the epoch too,
// which keeps unrelated threads near their real order.
#pragma once

#include <atomic>
#include <chrono>
#include <cstdint>

namespace qtrtrace::agent {

class EventClock {
 public:
  explicit EventClock(std::atomic<uint64_t>& epoch) : epoch_(epoch) { epoch_ = 1; }

  static uint64_t SortKey(uint64_t epoch, bool is_owner) { return 2 * epoch + (is_owner ? 0 : 1); }

  uint64_t epoch() const { return epoch_; }
  uint64_t Raise() { return ++epoch_; }

  uint64_t NanosSinceStart() const {
    return std::chrono::nanoseconds(std::chrono::steady_clock::now() - start_.load()).count();
  }
  // Returns the time that it showed.
  uint64_t Restart() {
    const uint64_t nanos = NanosSinceStart();
    start_ = std::chrono::steady_clock::now();
    return nanos;
  }

  // Stops each thread at its next event. As stores are logged first, that freezes the heap graph,
  // except for at most one store a thread. Read the epoch before asking `halted`.
  void Halt() {
    halted_ = true;
    Raise();
  }
  void Resume() {
    halted_ = false;
    halted_.notify_all();
  }
  bool halted() const { return halted_; }
  void AwaitResume() const { halted_.wait(true); }

 private:
  std::atomic<uint64_t>& epoch_;
  std::atomic<bool> halted_ = false;
  std::atomic<std::chrono::steady_clock::time_point> start_ = std::chrono::steady_clock::now();
};

}  // namespace qtrtrace::agent
