// Tells a leak from a start-up table, a bounded cache or a busy phase by the shape of its curve.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

namespace qtrtrace {

// The run, or its steady phase, is cut into windows of equal length. A program may release
// everything as it shuts down, so the last tenth is not judged.
inline constexpr size_t kWindowsInRun = 80;
inline constexpr size_t kJudgedWindows = kWindowsInRun * 9 / 10;

// The least live bytes at any time in each window. Samples would not do: those of a program that
// works in rounds can drift through the round and seem to climb.
using WindowLows = std::array<uint64_t, kJudgedWindows>;

struct Growth {
  size_t first_window = 0;  // In which the growth began.
  uint64_t bytes = 0;
};

// A curve's floor is the lowest value still to come, so it rises only by what is never given back.
// This finds the longest stretch up to the last judged window in which the floor
//   - gains at least `min_bytes`, in four or more steps spread over a quarter of the run or more;
//   - does not slow down, as a cache does that fills up, and is not the end of such a curve;
//   - has not been still for longer than is usual between its steps;
//   - is not just the last of several batches: it climbs for half the run, or above all before it.
std::optional<Growth> FindLastingGrowth(const WindowLows& lows, uint64_t min_bytes);

// What one holder had at one moment. Times are in windows.
struct Census {
  double time = 0;
  uint64_t bytes = 0;
  // Its largest primitive array.
  uint64_t buffer_bytes = 0;
  double buffer_birth = 0;
  double table_birth = 0;     // Of its largest reference array.
  uint64_t shared_bytes = 0;  // Beyond `bytes`: what it holds too, but counts for another holder.
  uint64_t late_bytes = 0;    // The part of `bytes` that was born after the last window.
};

// Whether a holder leaks. `kept` is what it holds at the end, by the window before which that was
// born. The censuses are in order, from the start of the first window to the end of the last, and
// `later` are any after that. It leaks if
//   - `kept` shows lasting growth, and the censuses that this did not just replace as much; or
//   - the censuses only climb, and show lasting growth, as those of a backlog or of a list that is
//     copied on each write do; or
//   - its buffer is replaced by larger ones at a steady pace, and the next is not overdue; or
//   - below what comes and goes, `kept` has an even layer of every age, and the censuses rise by
//   it;
// unless `later` shows that it has become full.
std::optional<Growth> JudgeHolder(const WindowLows& kept, std::span<const Census> censuses,
                                  uint64_t min_bytes, std::span<const Census> later = {});

}  // namespace qtrtrace
