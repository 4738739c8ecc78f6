#pragma once

#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "recorder/log/output.h"
#include "recorder/log/thread_log.h"

namespace qtrtrace::agent {

// Merges the threads' logs into one stream. In each round it raises the epoch and takes what every
// thread has logged before that, idle ones included. Thread-safe.
class Sequencer {
 public:
  // Returns the definitions added since the last call, if any.
  using DrainDefinitions = std::function<std::optional<Definitions>()>;

  Sequencer(EventClock& clock, BlockPool& pool, Output& output, DrainDefinitions drain);

  // The log lives until it has been closed and written.
  ThreadLog& AddLog(bool may_wait, std::shared_ptr<LogHead> head = std::make_shared<LogHead>());
  void ForEachLog(absl::FunctionRef<void(ThreadLog&)> visit);

  // Discards all that has been logged, and sends what follows to a new trace. `reset` runs in
  // between, while no definition is drained.
  void Begin(std::unique_ptr<TraceWriter> writer, absl::FunctionRef<void()> reset);

  // While the clock is halted: puts a batch after everything logged so far. If it is the last,
  // nothing follows it in this trace.
  void Interpose(absl::FunctionRef<Batch(std::span<const StoreInFlight>)> make_batch, bool is_last);

 private:
  struct Tick {
    uint64_t sort_key = 0;
    uint64_t nanos = 0;
  };

  void KeepTime();
  void Round(uint64_t last_key, std::vector<StoreInFlight>* in_flight);
  void StampTimes(std::vector<Segment>& segments);

  EventClock& clock_;
  BlockPool& pool_;
  Output& output_;
  const DrainDefinitions drain_definitions_;

  std::mutex logs_mutex_;
  std::vector<std::unique_ptr<ThreadLog>> logs_;

  std::mutex round_mutex_;
  std::deque<Tick> ticks_;
  bool has_ended_ = true;
};

}  // namespace qtrtrace::agent
