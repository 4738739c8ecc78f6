#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <initializer_list>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "recorder/log/block_pool.h"
#include "recorder/log/event_clock.h"
#include "recorder/log/records.h"

namespace qtrtrace::agent {

// Records of one thread in one epoch.
struct Segment {
  uint64_t sort_key = 0;
  std::span<const uint32_t> words;
  uint32_t thread = 0;
  uint64_t nanos = 0;  // The time at its start, if that was sampled.
};

// Slots that a logged store may not have reached yet.
struct StoreInFlight {
  Hash holder = 0;
  uint32_t first_slot = 0;
  uint32_t slot_count = 0;
};

// The records of one operating-system thread. Only that thread may call its methods, other than
// those marked for the sequencer.
class ThreadLog {
 public:
  ThreadLog(EventClock& clock, BlockPool& pool, bool may_wait, std::shared_ptr<LogHead> head)
      : head_(std::move(head)), clock_(clock), pool_(pool), may_wait_(may_wait) {}

  // Changes with each record.
  const uint32_t* cursor() const { return head_->cursor; }

  void Release(Hash object) { Append({object}); }
  void Release(std::span<const Hash> objects) {
    for (const Hash object : objects) Release(object);
  }
  void Log(EventKind kind, uint32_t operand, std::initializer_list<uint32_t> objects_and_numbers);
  void LogStore(Hash holder, uint32_t slot, Hash value, bool is_element);

  // The objects named by the thread's last birth or store, and since. Looks back a bounded way.
  std::vector<Hash> RecentMentions() const;

  // Makes room for a record in the current epoch, and returns the cursor.
  uint32_t* Refill();
  // For when Refill has failed: returns room whose records go nowhere, as do all later ones.
  uint32_t* Discard();
  void RaiseEpoch();
  void Publish() {
    if (clock_.epoch() != head_->owned_epoch) RaiseEpoch();
  }
  // Later records belong to this thread of the trace.
  void SwitchThread(uint32_t thread);
  uint32_t thread() const { return open_.thread; }
  // The one that it stands for when it carries no other. Any thread may change this, which takes
  // effect when the log enters a recording.
  uint32_t own_thread() const { return own_thread_; }
  void SetOwnThread(uint32_t thread) { own_thread_ = thread; }
  // If it is new to the recording with this number, its records follow all that are in there.
  void Enter(uint32_t recording);
  void Close();

  // While a thread is busy, the heap may be ahead of its records. It does not halt, and snapshots
  // wait for it.
  class Busy {
   public:
    explicit Busy(ThreadLog& log);
    ~Busy() { --log_.busy_; }
    Busy(const Busy&) = delete;
    Busy& operator=(const Busy&) = delete;

   private:
    ThreadLog& log_;
  };

  // For the sequencer. Hands over the records up to a key, and the blocks that they finish.
  // Returns whether the log is closed and has nothing left.
  bool Collect(uint64_t last_key, std::vector<Segment>& segments, std::vector<Block>& blocks,
               std::vector<StoreInFlight>* in_flight);
  bool IsBusy() const { return busy_ > 0; }
  bool IsHalted() const { return head_->is_halted; }

 private:
  struct Closed {
    Segment segment;
    Block finished;
  };

  void Append(std::initializer_list<uint32_t> words, uint32_t op = 0);
  void CloseSegment(Block finished = {});
  void EnterEpoch(uint64_t epoch, bool is_owner);
  std::span<const uint32_t> Tail() const;
  std::optional<StoreInFlight> LastStore(const uint32_t* cursor) const;

  const std::shared_ptr<LogHead> head_;
  EventClock& clock_;
  BlockPool& pool_;
  const bool may_wait_;
  uint64_t epoch_ = 0;
  std::atomic<int> busy_ = 0;
  std::vector<uint32_t> last_block_tail_;
  uint32_t recording_ = 0;
  size_t earlier_words_ = 0;  // Of the block, from before that recording.
  std::atomic<uint32_t> own_thread_ = 0;

  std::mutex mutex_;
  Block block_;
  Segment open_;  // Its words are empty, and start at the first one not yet handed over.
  std::vector<Closed> closed_;
  bool is_closed_ = false;
  bool is_discarding_ = false;
  std::array<uint32_t, kMaxWordsAtOnce> discarded_{};
};

}  // namespace qtrtrace::agent
