#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "qtrtrace/events.h"

namespace qtrtrace {

// Counts what a stretch of at most kMaxOps ops holds, with one addition for each.
class OpTally {
 public:
  static constexpr size_t kMaxOps = 4096;

  void Add(Op op) { word_ += kSteps[static_cast<size_t>(KindOf(op))]; }

  // Adds the ops, and lists the tally before each birth. `out` needs room for an entry an op.
  size_t AddAndList(std::span<const Op> ops, OpTally* out) {
    OpTally tally = *this;
    // All loads of a group precede its stores, since a load may have to wait until the addresses of
    // earlier stores are known.
    constexpr size_t kGroup = 8;
    for (; ops.size() >= kGroup; ops = ops.subspan(kGroup)) {
      std::array<OpTally, kGroup> before;
#pragma GCC unroll 8
      for (size_t i = 0; i < kGroup; ++i) {
        before[i] = tally;
        tally.Add(ops[i]);
      }
#pragma GCC unroll 8
      for (const OpTally each : before) out[each.births()] = each;
    }
    for (const Op op : ops) {
      out[tally.births()] = tally;
      tally.Add(op);
    }
    *this = tally;
    return births();
  }

  uint32_t objects() const { return static_cast<uint16_t>(word_); }
  uint32_t numbers() const { return static_cast<uint16_t>(word_ >> 16); }
  uint32_t ticks() const { return static_cast<uint16_t>(word_ >> 32); }
  uint32_t births() const { return word_ >> 48; }

 private:
  static constexpr auto kSteps = [] {
    std::array<uint64_t, 1 << kKindBits> steps{};
    for (int i = 0; i < kEventKindCount; ++i) {
      const auto kind = static_cast<EventKind>(i);
      steps[i] = ObjectCount(kind) | NumberCount(kind) << 16 | uint64_t{IsTick(kind)} << 32 |
                 uint64_t{IsBirth(kind)} << 48;
    }
    return steps;
  }();

  uint64_t word_ = 0;
};

}  // namespace qtrtrace
