#pragma once

#include <algorithm>
#include <cstdint>

#include "absl/status/statusor.h"
#include "qtrtrace/command.h"

namespace qtrtrace {

// The clock that a command's --clock option chooses.
class Clock {
 public:
  static Option option();
  static absl::StatusOr<Clock> Of(const CommandContext& context);

  // Counts bytes allocated.
  Clock() = default;

  // Call this before reading wall times.
  void Start(const ReplayState& state) { wall_clock_ = &state.wall_clock(); }

  Unit unit() const { return unit_; }
  // What of a moment this clock depends on: wall time follows from the event position.
  uint64_t Moment::* counter() const { return counter_; }

  uint64_t Read(const Moment& moment) const {
    return unit_ == Unit::kNanos ? wall_clock_->NanosAt(moment.event) : moment.*counter_;
  }
  // The value of counter() at which the clock shows `reading`.
  uint64_t CounterAt(uint64_t reading) const {
    return unit_ == Unit::kNanos ? wall_clock_->EventAt(reading) : reading;
  }
  uint64_t Age(const Object& object, const Moment& at) const {
    const uint64_t birth = Read(object.birth);
    return std::max(Read(at), birth) - birth;
  }

 private:
  Clock(uint64_t Moment::* counter, Unit unit) : counter_(counter), unit_(unit) {}

  uint64_t Moment::* counter_ = &Moment::bytes;
  Unit unit_ = Unit::kBytes;
  const WallClock* wall_clock_ = nullptr;
};

}  // namespace qtrtrace
