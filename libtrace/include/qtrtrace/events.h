// The events of a trace: one totally ordered stream, held in columns.
#pragma once

#include <cstdint>
#include <span>

namespace qtrtrace {

// Names an object from its birth until its death; 0 is null. A later birth may take the handle of
// a dead object. Handles are below 2^31.
using Handle = uint32_t;

// Every object that an event names is alive at that event: the event "mentions" it.
enum class EventKind : uint8_t {
  // Kind            operand    objects          numbers
  kRelease,       // -          object           -        A frame stops holding the object.
  kBirth,         // site       object           -        All its slots are null.
  kSizedBirth,    // site       object           length   An array, or an instance of varying size.
  kFieldStore,    // slot       holder, value    -        Statics are slots of their class object.
  kElementStore,  // -          array, value     index
  kCopy,          // -          source, target   source slot, target slot, count; like memmove
  kEnter,         // method     receiver         -
  kEnterStatic,   // method     -                -        Also constructors: no receiver yet.
  kExit,          // method     -                -
  kUnwind,        // method     exception        -        The frame is left by an exception.
  kThrow,         // method     exception        -
  kCatch,         // method     exception        -
  kUse,           // -          object           -        A read or write of the object's contents.
  kRoot,          // RootKind   object           -        Counted: each is undone by one kUnroot.
  kUnroot,        // RootKind   object           -
  kThreadStart,   // -          thread object    -        The object is a root until kThreadEnd.
  kThreadEnd,     // -          thread object    -
  kHeld,          // RootKind   object           -        A root seen by the next kSnapshot.
  kSnapshot,      // snapshot   -                -        Every thread's events so far precede it.
  kCollection,    // collection -                -        A pause of the garbage collector.
  kRecycle,       // -          -                -        Later births may reuse handles.
  kDeath,         // -          object           -        A death stated by an imported trace.
};
inline constexpr int kEventKindCount = static_cast<int>(EventKind::kDeath) + 1;

enum class RootKind : uint8_t { kFrame, kThread, kClass, kJni, kMonitor, kVm };

// An event's kind and operand in one word.
using Op = uint32_t;
inline constexpr int kKindBits = 5;
inline constexpr uint32_t kMaxOperand = (uint32_t{1} << (32 - kKindBits)) - 1;

constexpr Op MakeOp(EventKind kind, uint32_t operand = 0) {
  return operand << kKindBits | static_cast<uint32_t>(kind);
}
constexpr EventKind KindOf(Op op) { return static_cast<EventKind>(op & ((1U << kKindBits) - 1)); }
constexpr uint32_t OperandOf(Op op) { return op >> kKindBits; }

constexpr bool IsBirth(EventKind kind) {
  return kind == EventKind::kBirth || kind == EventKind::kSizedBirth;
}

// Whether the event is a birth, a store or a copy.
constexpr bool ChangesHeap(EventKind kind) {
  return kind >= EventKind::kBirth && kind <= EventKind::kCopy;
}

// Whether the event advances the ticks clock.
constexpr bool IsTick(EventKind kind) {
  return kind >= EventKind::kEnter && kind <= EventKind::kUnwind;
}

// How many entries an event takes from the `objects` column.
constexpr int ObjectCount(EventKind kind) {
  switch (kind) {
    case EventKind::kFieldStore:
    case EventKind::kElementStore:
    case EventKind::kCopy:
      return 2;
    case EventKind::kEnterStatic:
    case EventKind::kExit:
    case EventKind::kSnapshot:
    case EventKind::kCollection:
    case EventKind::kRecycle:
      return 0;
    default:
      return 1;
  }
}

// How many entries an event takes from the `numbers` column.
constexpr int NumberCount(EventKind kind) {
  if (kind == EventKind::kCopy) return 3;
  return kind == EventKind::kSizedBirth || kind == EventKind::kElementStore ? 1 : 0;
}

// Consecutive events of one thread.
struct ThreadRun {
  uint32_t thread = 0;  // Index into Definitions::threads.
  uint32_t events = 0;
};

// The wall clock just before an event.
struct TimeSample {
  uint32_t event = 0;  // Index into EventColumns::ops; may equal its size.
  uint64_t nanos = 0;  // Since the start of the run.
};

// A stretch of the stream. It owns nothing.
struct EventColumns {
  std::span<const Op> ops;
  std::span<const Handle> objects;
  std::span<const uint32_t> numbers;
  std::span<const ThreadRun> runs;  // Covers `ops` exactly.
  std::span<const TimeSample> times;
};

}  // namespace qtrtrace
