#pragma once

#include <condition_variable>
#include <cstdint>
#include <deque>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "qtrtrace/trace_writer.h"
#include "recorder/log/block_pool.h"
#include "recorder/log/thread_log.h"

namespace qtrtrace::agent {

// What goes into the file next, in the order of the fields.
struct Batch {
  std::optional<Definitions> definitions;
  std::vector<SnapshotPart> snapshot;
  uint32_t snapshot_number = 0;
  std::vector<FrameRoot> frame_roots;
  std::vector<Segment> segments;
  std::vector<uint32_t> own_words;  // For segments that lie in no thread's block.
  std::vector<Block> finished_blocks;
  bool is_last = false;
};

// Encodes batches on several threads, and writes them in order. Thread-safe.
class Output {
 public:
  // Is called at most once a trace, when writing has stopped early. Aborted means at the maximum
  // size.
  using OnStop = std::function<void(const absl::Status&)>;

  Output(uint64_t max_bytes, bool has_stacks, BlockPool& pool, OnStop on_stop);

  // Begins a trace, while there is none. Between traces, batches are discarded.
  void Begin(std::unique_ptr<TraceWriter> writer);
  void Add(Batch batch);
  // Writes what was added and marks the trace as complete. Later batches are discarded. Returns
  // false if the trace had ended already.
  bool Finish();
  // Leaves the trace cut short.
  void Stop(const absl::Status& reason);
  bool stopped() const { return stopped_; }
  bool has_size_limit() const { return max_bytes_ != UINT64_MAX; }
  // Whether the trace must end now if all that has been logged, and its ending, are to fit.
  bool IsNearlyFull() const;

 private:
  void Work(bool has_stacks);
  std::unique_lock<std::mutex> AwaitIdle();
  uint64_t EndingBytes() const;
  absl::Status WriteSnapshot(const Batch& batch, uint64_t event_bytes);
  absl::Status Write(const Batch& batch, const absl::StatusOr<EncodedChunk>& events);

  std::unique_ptr<TraceWriter> writer_;
  const uint64_t max_bytes_;
  BlockPool& pool_;
  const OnStop on_stop_;
  std::atomic<bool> stopped_ = true;
  std::atomic<uint64_t> bytes_written_ = 0;
  std::atomic<uint64_t> words_written_ = 0;
  std::atomic<uint64_t> earlier_words_ = 0;  // Those of them from before this trace.

  std::mutex mutex_;
  std::condition_variable added_;
  std::condition_variable written_;
  std::deque<Batch> queue_;
  uint64_t taken_count_ = 0;
  uint64_t written_count_ = 0;
};

}  // namespace qtrtrace::agent
