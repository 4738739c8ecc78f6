// What a replay finds out about each object.
#pragma once

#include <cstdint>

#include "qtrtrace/definitions.h"
#include "qtrtrace/events.h"

namespace qtrtrace {

// Unique in a trace: the handle, plus 2^32 for each kRecycle event before the birth.
using ObjectId = uint64_t;

// A small number for indexing arrays of your own; 0 is null. It names one object from its birth
// until the OnDeaths call that reports it returns, and is then reused.
using ObjectIndex = uint32_t;

// An event on the three clocks. Ticks and bytes include the event itself. WallClock gives its time.
struct Moment {
  uint64_t event = 0;
  uint64_t ticks = 0;  // Method entries and exits.
  uint64_t bytes = 0;  // Allocated so far. Objects of Origin::kInitial do not count.

  bool operator==(const Moment&) const = default;
};

// What matters of a frame, or of all the frames of a stack: the innermost of those with the highest
// rank, and whether any is one that a filter looks for. Lines makes marks and reads them.
using StackMark = uint32_t;
inline constexpr int kMarkRankShift = 29;
inline constexpr StackMark kMarkLine = (StackMark{1} << kMarkRankShift) - 1;
inline constexpr StackMark kMarkUnder = StackMark{1} << 31;

// The mark of a stack with one more frame.
constexpr StackMark MarkWithin(StackMark stack, StackMark frame) {
  const bool outranks = (frame | kMarkLine | kMarkUnder) >= (stack | kMarkUnder);
  return (outranks ? frame : stack) | ((stack | frame) & kMarkUnder);
}

struct Object {
  ObjectId id = 0;
  uint64_t size = 0;
  Moment birth;
  ObjectIndex index = 0;
  uint32_t site = 0;
  uint32_t type = 0;
  uint32_t thread = 0;
  uint32_t length = 0;    // 0 unless its birth had one.
  StackMark callers = 0;  // Needs ReplayOptions::marks. Lines::Of gives the object's line from it.
};

enum class Fate : uint8_t {
  kDied,
  kOutlived,  // Still reachable when the trace ended.
  kUnknown,   // The trace was cut before its death could be certain.
};

// What the fatal event did to the key object.
enum class Cause : uint8_t {
  kFrame,    // Mentioned it for the last time, so a frame let go.
  kField,    // Overwrote an instance's field.
  kElement,  // Overwrote an array's element.
  kStatic,   // Overwrote a slot of a class object.
  kRoot,     // Removed a root, or was the last snapshot to see it as one.
  kStated,   // Was a kDeath.
  kNone,     // The fate is not kDied.
};

// The end of an object's story. Objects with the same `key` died together: the event cut off the
// key object, and the others died because their holders did.
struct Death {
  Object object;
  // kOutlived: the end of the trace, whose `event` is the number of events. kUnknown: when the
  // intact events last show it alive.
  Moment at;
  Fate fate = Fate::kDied;
  // Whether the events show it alive to their end. If not, it counts as live only until `at`, also
  // if its fate is unknown, so a cut trace never has more alive than the whole one.
  bool lasts = false;
  Cause cause = Cause::kNone;
  bool in_cycle = false;  // On or behind a cycle of objects that die at this event.
  uint32_t thread = 0;    // Of the fatal event.
  ObjectId key = 0;
  uint32_t key_site = kNoIndex;
  // For kField, kElement and kStatic: what was overwritten. Names::Slot spells it.
  uint32_t holder_type = kNoIndex;
  ObjectId holder = 0;
  uint32_t slot = kNoIndex;
  // The innermost frame at the fatal event, given Hooks::frames and if there was one.
  uint32_t method = kNoIndex;
  uint64_t frame_tag = 0;
};

}  // namespace qtrtrace
