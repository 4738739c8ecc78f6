#include "replay/analysis/heap/growth.h"

#include <algorithm>
#include <span>
#include <vector>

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

// Neither slowing down, nor gaining nearly everything in one late spurt.
bool KeepsItsPace(const WindowLows& floors, size_t first, size_t last) {
  const size_t half = (last - first + 1) / 2;
  const uint64_t early_gain = floors[first - 1 + half] - floors[first - 1];
  const uint64_t late_gain = floors[last] - floors[last - half];
  return late_gain >= early_gain - early_gain / 4 && early_gain >= late_gain / 8;
}

bool IsJustAnotherBatch(const WindowLows& lows, const WindowLows& floors, size_t first) {
  if (kJudgedWindows - first >= kWindowsInRun / 2) return false;
  const uint64_t earlier_high = std::ranges::max(std::span(lows).first(first));
  return floors[(first + kLastWindow) / 2] <= earlier_high;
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
        !IsJustAnotherBatch(lows, floors, first)) {
      return Growth{.first_window = first - 1, .bytes = gain};
    }
  }
  return std::nullopt;
}

}  // namespace qtrtrace
