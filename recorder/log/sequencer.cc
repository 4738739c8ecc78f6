#include "recorder/log/sequencer.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "libtrace/platform/thread.h"

namespace qtrtrace::agent {
namespace {

constexpr std::chrono::milliseconds kTickPeriod(2);
constexpr std::chrono::milliseconds kIdlePeriod(10);
constexpr uint64_t kMaxNanosBetweenRounds = 250'000'000;
constexpr size_t kBatchWords = size_t{1} << 20;

}  // namespace

Sequencer::Sequencer(EventClock& clock, BlockPool& pool, Output& output, DrainDefinitions drain)
    : clock_(clock), pool_(pool), output_(output), drain_definitions_(std::move(drain)) {
  StartBackgroundThread("qtr-sequencer", [this] { KeepTime(); });
}

ThreadLog& Sequencer::AddLog(bool may_wait, std::shared_ptr<LogHead> head) {
  const std::lock_guard lock(logs_mutex_);
  return *logs_.emplace_back(std::make_unique<ThreadLog>(clock_, pool_, may_wait, std::move(head)));
}

void Sequencer::ForEachLog(absl::FunctionRef<void(ThreadLog&)> visit) {
  const std::lock_guard lock(logs_mutex_);
  for (const auto& log : logs_) visit(*log);
}

void Sequencer::Begin(std::unique_ptr<TraceWriter> writer, absl::FunctionRef<void()> reset) {
  const std::lock_guard lock(round_mutex_);
  has_ended_ = true;
  Round(UINT64_MAX, nullptr);
  ticks_.clear();
  reset();
  output_.Begin(std::move(writer));
  has_ended_ = false;
}

void Sequencer::Interpose(absl::FunctionRef<Batch(std::span<const StoreInFlight>)> make_batch,
                          bool is_last) {
  const std::lock_guard lock(round_mutex_);
  if (has_ended_) return;
  std::vector<StoreInFlight> in_flight;
  Round(UINT64_MAX, &in_flight);
  output_.Add(make_batch(in_flight));
  has_ended_ = is_last;
}

void Sequencer::KeepTime() {
  uint64_t last_round_nanos = 0;
  uint64_t last_round_words = 0;
  while (true) {
    std::this_thread::sleep_for(output_.stopped() ? kIdlePeriod : kTickPeriod);
    const std::lock_guard lock(round_mutex_);
    const uint64_t first_key = EventClock::SortKey(clock_.Raise(), /*is_owner=*/true);
    const uint64_t now = clock_.NanosSinceStart();
    try {
      ticks_.push_back({first_key, now});
      if (pool_.retired_words() - last_round_words < kBatchWords * 3 / 4 && !pool_.IsStarved() &&
          now - last_round_nanos < kMaxNanosBetweenRounds) {
        continue;
      }
      last_round_nanos = now;
      last_round_words = pool_.retired_words();
      Round(first_key - 1, nullptr);
    } catch (const std::exception& error) {
      output_.Stop(absl::InternalError(error.what()));
    }
  }
}

void Sequencer::Round(uint64_t last_key, std::vector<StoreInFlight>* in_flight) {
  std::vector<Segment> segments;
  std::vector<Block> blocks;
  {
    const std::lock_guard lock(logs_mutex_);
    std::erase_if(logs_,
                  [&](auto& log) { return log->Collect(last_key, segments, blocks, in_flight); });
  }
  std::ranges::stable_sort(segments, {}, &Segment::sort_key);
  StampTimes(segments);

  // Whatever these records refer to was defined before they were logged.
  Batch batch = {.definitions = has_ended_ ? std::nullopt : drain_definitions_()};
  if (has_ended_) segments.clear();
  size_t words_left = 0;
  for (const Segment& segment : segments) words_left += segment.words.size();
  const size_t share = words_left / (1 + words_left / (kBatchWords * 3 / 2));
  size_t words = 0;
  for (const Segment& segment : segments) {
    if (words > share) {
      output_.Add(std::exchange(batch, {}));
      words = 0;
    }
    batch.segments.push_back(segment);
    words += segment.words.size();
  }
  batch.finished_blocks = std::move(blocks);
  output_.Add(std::move(batch));
}

void Sequencer::StampTimes(std::vector<Segment>& segments) {
  for (Segment& segment : segments) {
    for (; !ticks_.empty() && ticks_.front().sort_key <= segment.sort_key; ticks_.pop_front()) {
      segment.nanos = ticks_.front().nanos;
    }
  }
  if (ticks_.size() > 1) ticks_.erase(ticks_.begin(), ticks_.end() - 1);
}

}  // namespace qtrtrace::agent
