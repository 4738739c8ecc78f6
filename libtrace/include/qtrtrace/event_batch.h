// Events in memory: columns that own their storage, and a view of them one event at a time.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <string_view>
#include <vector>

#include "qtrtrace/api.h"
#include "qtrtrace/events.h"

namespace qtrtrace {

// One event. events.h says what each kind has; the other members are 0.
struct Event {
  EventKind kind = EventKind::kRelease;
  uint32_t operand = 0;
  uint32_t thread = 0;
  std::array<Handle, 2> objects{};
  std::array<uint32_t, 3> numbers{};
  uint64_t position = 0;  // Index in the whole trace.

  bool operator==(const Event&) const = default;
};

// As `field_store` and `jni`.
QTR_API std::string_view NameOf(EventKind kind);
QTR_API std::string_view NameOf(RootKind kind);

// A stretch of the stream: `for (const Event& event : batch)`. Reuse one to reuse its memory.
struct EventBatch {
  class Iterator;

  uint64_t first_event = 0;  // The position of ops[0].
  std::vector<Op> ops;
  std::vector<Handle> objects;
  std::vector<uint32_t> numbers;
  std::vector<ThreadRun> runs;  // None is empty.
  std::vector<TimeSample> times;
  std::vector<StackStep> stack_steps;

  // Ignores the event's position.
  void Append(const Event& event) {
    ops.push_back(MakeOp(event.kind, event.operand));
    for (int i = 0; i < ObjectCount(event.kind); ++i) objects.push_back(event.objects[i]);
    for (int i = 0; i < NumberCount(event.kind); ++i) numbers.push_back(event.numbers[i]);
    if (runs.empty() || runs.back().thread != event.thread) runs.push_back({event.thread, 0});
    ++runs.back().events;
  }

  void Clear() {
    ops.clear();
    objects.clear();
    numbers.clear();
    runs.clear();
    times.clear();
    stack_steps.clear();
  }

  EventColumns columns() const { return {ops, objects, numbers, runs, times, stack_steps}; }
  size_t size() const { return ops.size(); }
  Iterator begin() const;
  static std::default_sentinel_t end() { return {}; }
};

class EventBatch::Iterator {
 public:
  using value_type = Event;
  using difference_type = std::ptrdiff_t;

  explicit Iterator(const EventBatch& batch)
      : op_(batch.ops.data()),
        end_(op_ + batch.ops.size()),
        run_end_(batch.runs.empty() ? end_ : op_ + batch.runs.front().events),
        object_(batch.objects.data()),
        number_(batch.numbers.data()),
        run_(batch.runs.data()),
        position_(batch.first_event) {}

  Event operator*() const {
    const EventKind kind = KindOf(*op_);
    const int objects = ObjectCount(kind);
    const int numbers = NumberCount(kind);
    return {
        kind,
        OperandOf(*op_),
        run_->thread,
        {objects > 0 ? object_[0] : 0, objects > 1 ? object_[1] : 0},
        {numbers > 0 ? number_[0] : 0, numbers > 1 ? number_[1] : 0, numbers > 1 ? number_[2] : 0},
        position_};
  }

  Iterator& operator++() {
    object_ += ObjectCount(KindOf(*op_));
    number_ += NumberCount(KindOf(*op_));
    ++position_;
    if (++op_ == run_end_ && op_ != end_) run_end_ += (++run_)->events;
    return *this;
  }

  bool operator==(std::default_sentinel_t /*end*/) const { return op_ == end_; }

 private:
  const Op* op_;
  const Op* end_;
  const Op* run_end_;
  const Handle* object_;
  const uint32_t* number_;
  const ThreadRun* run_;
  uint64_t position_;
};

inline EventBatch::Iterator EventBatch::begin() const { return Iterator(*this); }

}  // namespace qtrtrace
