// What a thread's buffer holds, and how its writers find room in it.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>
#include <span>

#include "qtrtrace/events.h"
#include "recorder/log/hashes.h"

namespace qtrtrace::agent {

// A record is an event's objects, then its numbers, then its op with this bit set, so that it can
// be read backwards. Objects are given by their hashes, and a release is just that.
inline constexpr uint32_t kRecordBit = uint32_t{1} << 31;
inline constexpr int kMaxWordsAtOnce = 8;

constexpr uint32_t RecordOp(EventKind kind, uint32_t operand = 0) {
  return MakeOp(kind, operand) | kRecordBit;
}

// Records of these kinds are no events but StackSteps, with the operand as their value.
inline constexpr auto kPopFrames = static_cast<EventKind>(30);
inline constexpr auto kPushFrame = static_cast<EventKind>(31);
static_assert(kPopFrames >= EventKind::kCount);

constexpr size_t RecordWords(EventKind kind) {
  return ObjectCount(kind) + NumberCount(kind) + (kind == EventKind::kRelease ? 0 : 1);
}

struct Record {
  // The one that ends the words, unless they hold only a part of it.
  static std::optional<Record> Ending(std::span<const uint32_t> words) {
    if (words.empty()) return std::nullopt;
    const Op op =
        (words.back() & kRecordBit) != 0 ? words.back() & ~kRecordBit : MakeOp(EventKind::kRelease);
    const EventKind kind = KindOf(op);
    if (RecordWords(kind) > words.size()) return std::nullopt;
    words = words.last(RecordWords(kind));
    return Record{kind, OperandOf(op), words.first(ObjectCount(kind)),
                  words.subspan(ObjectCount(kind), NumberCount(kind))};
  }

  EventKind kind = EventKind::kRelease;
  uint32_t operand = 0;
  std::span<const Hash> objects;
  std::span<const uint32_t> numbers;
};

// Lets code outside the log append to it: while the cursor is below the limit and the clock shows
// the epoch seen, there is room for kMaxWordsAtOnce. Storing the cursor publishes them.
struct LogHead {
  std::atomic<uint32_t*> cursor = nullptr;
  uint32_t* limit = nullptr;
  uint64_t seen_epoch = 0;
  uint64_t owned_epoch = 0;
  std::atomic<bool> is_halted = false;  // It waits for room while the clock is halted.
};

}  // namespace qtrtrace::agent
