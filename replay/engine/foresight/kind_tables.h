// Facts about event kinds as arrays, for loops that must not branch on the kind.
#pragma once

#include <array>
#include <cstdint>

#include "qtrtrace/events.h"

namespace qtrtrace {

// These never change the graph, and matter only as last mentions.
inline constexpr uint32_t kPassiveKinds = kTickKinds | KindsWith(EventEffect::kNone);

inline constexpr uint32_t kOneObjectKinds =
    KindsWhere([](const EventKindInfo& info) { return info.objects == 1; });
inline constexpr uint32_t kNumberedKinds =
    KindsWhere([](const EventKindInfo& info) { return info.numbers != 0; });

// How far a chunk has been read. Adding two of these is one addition of their words.
struct Cursor {
  uint64_t word = 0;

  uint32_t objects() const { return static_cast<uint32_t>(word); }
  uint32_t ticks() const { return static_cast<uint32_t>(word >> 32); }
};

inline constexpr auto kCursorSteps = [] {
  std::array<uint64_t, 1 << kKindBits> steps{};
  for (int i = 0; i < kEventKindCount; ++i) {
    const auto kind = static_cast<EventKind>(i);
    steps[i] = ObjectCount(kind) | uint64_t{IsTick(kind)} << 32;
  }
  return steps;
}();

inline uint64_t StepOf(Op op) { return kCursorSteps[static_cast<int>(KindOf(op))]; }

}  // namespace qtrtrace
