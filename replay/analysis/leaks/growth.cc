#include "replay/analysis/leaks/growth.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <span>
#include <vector>

#include "replay/analysis/common/amounts.h"

namespace qtrtrace {
namespace {

constexpr size_t kLastWindow = kJudgedWindows - 1;
constexpr size_t kMinSteps = 4;

// The windows from `first` on that gain at least a quarter of their share.
std::vector<size_t> StepsOf(const WindowLows& floors, size_t first) {
  const uint64_t share = (floors[kLastWindow] - floors[first - 1]) / (kJudgedWindows - first);
  std::vector<size_t> steps;
  for (size_t window = first; window < kJudgedWindows; ++window) {
    if (floors[window] - floors[window - 1] > share / 4) steps.push_back(window);
  }
  return steps;
}

bool KeepsItsRhythm(std::span<const size_t> steps) {
  std::vector<size_t> pauses;
  for (size_t i = 1; i < steps.size(); ++i) pauses.push_back(steps[i] - steps[i - 1]);
  std::ranges::sort(pauses);
  const size_t usual = pauses[pauses.size() / 2];
  const size_t longest = pauses.back();
  // Steps much closer than usual are one burst, and a few bursts far apart are no rhythm.
  if (pauses[pauses.size() - (kMinSteps - 1)] * 4 < usual) return false;
  if (longest > std::max(4 * usual, (steps.back() - steps.front()) / 4)) return false;
  // Among few steps, the longest pause may be chance.
  const size_t allowed = steps.size() >= 2 * kMinSteps ? 2 * longest : usual * 3 / 2 + 1;
  return kLastWindow - steps.back() <= allowed;
}

// The standard deviation of a stretch's gain, judged by how each window differs from the last.
double NoiseOf(const WindowLows& floors, size_t first, size_t last) {
  const auto gain = [&](size_t window) {
    return static_cast<double>(floors[window] - floors[window - 1]);
  };
  double squares = 0;
  for (size_t window = first + 1; window <= last; ++window) {
    squares += std::pow(gain(window) - gain(window - 1), 2);
  }
  return std::sqrt(squares / 2);
}

// Neither slowing down, nor gaining nearly everything in one late spurt.
bool KeepsItsPace(const WindowLows& floors, size_t first, size_t last) {
  const size_t half = (last - first + 1) / 2;
  const uint64_t early_gain = floors[first - 1 + half] - floors[first - 1];
  const uint64_t late_gain = floors[last] - floors[last - half];
  if (early_gain < late_gain / 8) return false;
  if (late_gain >= early_gain - early_gain / 4) return true;
  // Bursts of random size make the halves of even a long stretch differ by chance.
  return last - first >= kJudgedWindows * 3 / 4 && late_gain >= early_gain / 2 &&
         static_cast<double>(early_gain - late_gain) < 1.5 * NoiseOf(floors, first, last);
}

// Any smooth curve looks straight over a short stretch. A cache that fills beside a leak ends in a
// sharper bend.
bool IsEndOfSlowdown(const WindowLows& floors, size_t first) {
  if (kJudgedWindows - first >= kWindowsInRun / 2) return false;
  const size_t length = std::min(kJudgedWindows - first, first - 1);
  const uint64_t gain = floors[kLastWindow] - floors[kLastWindow - length];
  const uint64_t before = floors[first - 1] - floors[first - 1 - length];
  return before > gain + gain / 4 && before < 4 * gain;
}

bool IsJustAnotherBatch(const WindowLows& lows, const WindowLows& floors, size_t first) {
  if (kJudgedWindows - first >= kWindowsInRun / 2) return false;
  const uint64_t earlier_high = std::ranges::max(std::span(lows).first(first));
  return floors[(first + kLastWindow) / 2] <= earlier_high;
}

// A full cache and a batch hold only young objects too, but held as much before.
bool IsNetGain(const WindowLows& kept, const Growth& growth, std::span<const Census> censuses) {
  const uint64_t last = censuses.back().bytes;
  int votes = 0;
  int late_votes = 0;
  uint64_t earlier_high = 0;
  for (const Census& census : censuses) {
    const size_t window = std::min(static_cast<size_t>(census.time), kLastWindow);
    if (window < growth.first_window) {
      earlier_high = std::max(earlier_high, census.bytes);
      continue;
    }
    const uint64_t gain = kept[kLastWindow] - kept[window];
    if (gain < growth.bytes / 25) continue;
    const int vote = last >= census.bytes + gain / 2 ? 1 : -1;
    votes += vote;
    if (gain <= growth.bytes / 4) late_votes += vote;
  }
  const bool is_short = kJudgedWindows - growth.first_window < kWindowsInRun / 2;
  const bool is_another_batch = is_short && last <= earlier_high + growth.bytes / 2;
  return votes > 0 && late_votes >= 0 && !is_another_batch;
}

std::optional<Growth> FindClimb(std::span<const Census> censuses, uint64_t min_bytes) {
  const uint64_t gain =
      censuses.back().bytes - std::ranges::min(censuses, {}, &Census::bytes).bytes;
  uint64_t high = censuses.front().bytes;
  size_t rises = 0;
  for (const Census& census : censuses) {
    if (census.bytes + gain / 10 < high) return std::nullopt;
    if (census.bytes > high + gain / censuses.size() / 4) ++rises;
    high = std::max(high, census.bytes);
  }
  if (rises < kMinSteps) return std::nullopt;

  WindowLows lows{};
  for (size_t window = 0, next = 1; window < kJudgedWindows; ++window) {
    const auto time = static_cast<double>(window);
    while (next + 1 < censuses.size() && censuses[next].time <= time) ++next;
    const Census& before = censuses[next - 1];
    const Census& after = censuses[next];
    const double share = (time - before.time) / std::max(after.time - before.time, 1e-9);
    lows[window] = std::llround(std::lerp(before.bytes, after.bytes, std::clamp(share, 0.0, 1.0)));
  }
  return FindLastingGrowth(lows, min_bytes);
}

// What is copied whenever it grows makes the clock of bytes run ever faster, so that steady growth
// looks like a square root.
std::optional<Growth> FindCopying(std::span<const Census> censuses, uint64_t min_bytes) {
  const size_t fresh = std::ranges::count_if(censuses, [](const Census& census) {
    return std::max(census.buffer_birth, census.table_birth) > census.time - 0.5;
  });
  if (fresh * 4 < censuses.size() * 3) return std::nullopt;
  const auto last = static_cast<double>(censuses.back().bytes + 1);
  std::vector<Census> squared(censuses.begin(), censuses.end());
  for (Census& census : squared) census.bytes = std::llround(std::pow(census.bytes, 2) / last);
  return FindClimb(squared, min_bytes);
}

// A trace does not show how full a buffer is, but it was full whenever it was replaced.
std::optional<Growth> FindDoubling(std::span<const Census> censuses, uint64_t min_bytes) {
  std::vector<Census> buffers;
  for (const Census& census : censuses) {
    const uint64_t last = buffers.empty() ? 0 : buffers.back().buffer_bytes;
    if (census.buffer_bytes < last) return std::nullopt;
    if (census.buffer_bytes > last) buffers.push_back(census);
  }
  const uint64_t gain = censuses.back().buffer_bytes - censuses.front().buffer_bytes;
  if (buffers.size() < 3 || gain < min_bytes) return std::nullopt;
  // Capacities are in proportion to what filled the ones before.
  const auto pace = [](const Census& older, const Census& newer) {
    return static_cast<double>(newer.buffer_bytes - older.buffer_bytes) /
           std::max(newer.buffer_birth - older.buffer_birth, 1e-9);
  };
  const auto last = std::span(buffers).last(3);
  const double late_pace = pace(last[1], last[2]);
  if (late_pace < 0.6 * pace(last[0], last[1])) return std::nullopt;
  const double factor = std::min(
      2.0, static_cast<double>(last[2].buffer_bytes) / static_cast<double>(last[1].buffer_bytes));
  const double lasts = (factor - 1) * static_cast<double>(last[2].buffer_bytes) / late_pace;
  if (censuses.back().time > last[2].buffer_birth + 1.2 * lasts ||
      last[2].buffer_birth - last[0].buffer_birth < kWindowsInRun / 5.0) {
    return std::nullopt;
  }
  const double start = buffers[censuses.front().buffer_bytes == 0 ? 0 : 1].buffer_birth;
  return Growth{static_cast<size_t>(std::clamp<double>(start, 0, kLastWindow)), gain};
}

// A batch or a population that comes and goes hides a leak in the same holder from the censuses,
// and makes the youngest part of `kept` steep. What is older has settled.
std::optional<Growth> FindSediment(const WindowLows& kept, std::span<const Census> censuses,
                                   uint64_t min_bytes) {
  constexpr size_t kPart = kJudgedWindows / 4;
  const uint64_t layer = (kept[3 * kPart] - kept[0]) / 3;
  if (4 * layer < min_bytes || kept[kLastWindow] - kept[3 * kPart] < 2 * layer) return std::nullopt;
  for (size_t part = 0; part < 3; ++part) {
    if (kept[(part + 1) * kPart] - kept[part * kPart] < layer / 2) return std::nullopt;
  }
  std::array<Amount, 3> thirds;
  for (const Census& census : censuses) {
    const double third = std::clamp(census.time * 3 / kJudgedWindows, 0.0, 2.0);
    thirds[static_cast<size_t>(third)].Add(census.bytes);
  }
  if (std::ranges::min(thirds, {}, &Amount::objects).objects < kMinSteps) return std::nullopt;
  const auto mean = [&](size_t third) { return thirds[third].bytes / thirds[third].objects; };
  const uint64_t least_rise = layer * 3 / 4;
  if (mean(1) < mean(0) + least_rise || mean(2) < mean(1) + least_rise) return std::nullopt;
  return Growth{.bytes = 4 * layer};
}

// It grew without a pause, and then takes in as much as it lets go of.
bool BecomesFull(std::span<const Census> censuses, std::span<const Census> later) {
  const auto recent = censuses.last(std::min(censuses.size(), 2 * kMinSteps));
  if (std::ranges::adjacent_find(recent, std::greater_equal(), &Census::bytes) != recent.end()) {
    return false;
  }
  const double pace = static_cast<double>(recent.back().bytes - recent.front().bytes) /
                      std::max(recent.back().time - recent.front().time, 1.0);
  const Census* before = &censuses.back();
  for (const Census& after : later) {
    const auto expected = static_cast<uint64_t>(pace * (after.time - before->time));
    const uint64_t highest = std::ranges::max(later, {}, &Census::bytes).bytes;
    if (after.late_bytes > before->late_bytes + expected / 4 &&
        std::min(before->bytes, after.bytes) + expected / 10 > highest) {
      return true;
    }
    before = &after;
  }
  return false;
}

// Which holder a shared object counts for depends on its age, so each is judged with all it holds.
std::vector<Census> WithShared(std::span<const Census> censuses) {
  std::vector<Census> whole(censuses.begin(), censuses.end());
  for (Census& census : whole) census.bytes += census.shared_bytes;
  return whole;
}

}  // namespace

std::optional<Growth> FindLastingGrowth(const WindowLows& lows, uint64_t min_bytes) {
  WindowLows floors = lows;
  for (size_t window = kLastWindow; window-- > 0;) {
    floors[window] = std::min(floors[window], floors[window + 1]);
  }

  for (size_t first = 1; first + kWindowsInRun / 4 <= kJudgedWindows; ++first) {
    const uint64_t gain = floors[kLastWindow] - floors[first - 1];
    if (gain == 0 || gain < min_bytes) break;
    const std::vector<size_t> steps = StepsOf(floors, first);
    if (steps.size() < kMinSteps || steps.front() != first ||
        steps.back() - first + 1 < kWindowsInRun / 4) {
      continue;
    }
    if (KeepsItsRhythm(steps) && KeepsItsPace(floors, first, steps.back()) &&
        !IsJustAnotherBatch(lows, floors, first) && !IsEndOfSlowdown(floors, first)) {
      return Growth{.first_window = first - 1, .bytes = gain};
    }
  }
  return std::nullopt;
}

std::optional<Growth> JudgeHolder(const WindowLows& kept, std::span<const Census> censuses,
                                  uint64_t min_bytes, std::span<const Census> later) {
  const std::vector<Census> whole = WithShared(censuses);
  std::optional<Growth> growth = FindLastingGrowth(kept, min_bytes);
  if (growth && !IsNetGain(kept, *growth, whole)) growth.reset();
  // A backlog has been growing for longer than its oldest object has lived.
  for (const auto& other : {FindClimb(whole, min_bytes), FindCopying(whole, min_bytes)}) {
    if (other && (!growth || other->first_window < growth->first_window)) growth = other;
  }
  if (!growth) growth = FindDoubling(whole, min_bytes);
  if (!growth) return FindSediment(kept, whole, min_bytes);
  if (BecomesFull(censuses, later)) return std::nullopt;

  // From the least that it held once the growth had begun, or just before.
  uint64_t least = censuses.back().bytes;
  for (auto census = censuses.rbegin(); census != censuses.rend(); ++census) {
    least = std::min(least, census->bytes);
    if (census->time <= static_cast<double>(growth->first_window)) break;
  }
  growth->bytes = censuses.back().bytes - least;
  return growth->bytes >= min_bytes ? growth : std::nullopt;
}

}  // namespace qtrtrace
