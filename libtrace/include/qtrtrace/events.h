// The events of a trace: one totally ordered stream, held in columns.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string_view>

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
  kIncident,      // incident   -                -        Such as an OutOfMemoryError.
  kNativeAlloc,   // block      owner            bytes    Adds to a block of memory off the heap.
  kNativeFree,    // block      -                -        Its number may then be used again.
  kMark,          // label      -                -        A moment that has a name.
  kSpanBegin,     // label      -                -
  kSpanEnd,       // label      -                -        Ends its thread's latest of that label.
  kCount,         // Not a kind.
};
inline constexpr int kEventKindCount = static_cast<int>(EventKind::kCount);

// What an event's operand stands for.
enum class OperandKind : uint8_t {
  kNone,
  kSite,
  kSlot,
  kMethod,
  kRootKind,
  kSnapshot,
  kPause,
  kIncident,
  kBlock,
  kLabel,
};

// What an event does, besides mentioning its objects.
enum class EventEffect : uint8_t {
  kNone,
  kBirth,     // Changes the heap.
  kStore,     // Changes the heap.
  kCall,      // A tick.
  kReturn,    // A tick.
  kLiveness,  // Changes the roots, or what else decides who is alive.
};

struct EventKindInfo {
  EventKind kind;
  std::string_view name;
  OperandKind operand;
  int objects;  // How many entries it takes from the `objects` column: at most 2.
  int numbers;  // And from the `numbers` column: at most 3.
  EventEffect effect;
};

// The recorder, the codecs and the replay all follow this table.
inline constexpr std::array<EventKindInfo, kEventKindCount> kEventKinds = {{
    {EventKind::kRelease, "release", OperandKind::kNone, 1, 0, EventEffect::kNone},
    {EventKind::kBirth, "birth", OperandKind::kSite, 1, 0, EventEffect::kBirth},
    {EventKind::kSizedBirth, "sized_birth", OperandKind::kSite, 1, 1, EventEffect::kBirth},
    {EventKind::kFieldStore, "field_store", OperandKind::kSlot, 2, 0, EventEffect::kStore},
    {EventKind::kElementStore, "element_store", OperandKind::kNone, 2, 1, EventEffect::kStore},
    {EventKind::kCopy, "copy", OperandKind::kNone, 2, 3, EventEffect::kStore},
    {EventKind::kEnter, "enter", OperandKind::kMethod, 1, 0, EventEffect::kCall},
    {EventKind::kEnterStatic, "enter_static", OperandKind::kMethod, 0, 0, EventEffect::kCall},
    {EventKind::kExit, "exit", OperandKind::kMethod, 0, 0, EventEffect::kReturn},
    {EventKind::kUnwind, "unwind", OperandKind::kMethod, 1, 0, EventEffect::kReturn},
    {EventKind::kThrow, "throw", OperandKind::kMethod, 1, 0, EventEffect::kNone},
    {EventKind::kCatch, "catch", OperandKind::kMethod, 1, 0, EventEffect::kNone},
    {EventKind::kUse, "use", OperandKind::kNone, 1, 0, EventEffect::kNone},
    {EventKind::kRoot, "root", OperandKind::kRootKind, 1, 0, EventEffect::kLiveness},
    {EventKind::kUnroot, "unroot", OperandKind::kRootKind, 1, 0, EventEffect::kLiveness},
    {EventKind::kThreadStart, "thread_start", OperandKind::kNone, 1, 0, EventEffect::kLiveness},
    {EventKind::kThreadEnd, "thread_end", OperandKind::kNone, 1, 0, EventEffect::kLiveness},
    {EventKind::kHeld, "held", OperandKind::kRootKind, 1, 0, EventEffect::kLiveness},
    {EventKind::kSnapshot, "snapshot", OperandKind::kSnapshot, 0, 0, EventEffect::kLiveness},
    {EventKind::kCollection, "collection", OperandKind::kPause, 0, 0, EventEffect::kNone},
    {EventKind::kRecycle, "recycle", OperandKind::kNone, 0, 0, EventEffect::kLiveness},
    {EventKind::kDeath, "death", OperandKind::kNone, 1, 0, EventEffect::kLiveness},
    {EventKind::kIncident, "incident", OperandKind::kIncident, 0, 0, EventEffect::kNone},
    {EventKind::kNativeAlloc, "native_alloc", OperandKind::kBlock, 1, 1, EventEffect::kNone},
    {EventKind::kNativeFree, "native_free", OperandKind::kBlock, 0, 0, EventEffect::kNone},
    {EventKind::kMark, "mark", OperandKind::kLabel, 0, 0, EventEffect::kNone},
    {EventKind::kSpanBegin, "span_begin", OperandKind::kLabel, 0, 0, EventEffect::kNone},
    {EventKind::kSpanEnd, "span_end", OperandKind::kLabel, 0, 0, EventEffect::kNone},
}};
static_assert(
    [] {
      for (int i = 0; const EventKindInfo& info : kEventKinds) {
        if (static_cast<int>(info.kind) != i++ || info.objects > 2 || info.numbers > 3)
          return false;
      }
      return true;
    }(),
    "kEventKinds needs a row for each EventKind, in the same order");

constexpr const EventKindInfo& InfoOf(EventKind kind) {
  return kEventKinds.at(static_cast<size_t>(kind));
}

enum class RootKind : uint8_t { kFrame, kThread, kClass, kJni, kMonitor, kVm };

// An event's kind and operand in one word.
using Op = uint32_t;
inline constexpr int kKindBits = 5;
inline constexpr uint32_t kMaxOperand = (uint32_t{1} << (32 - kKindBits)) - 1;
static_assert(kEventKindCount <= 1 << kKindBits);

constexpr Op MakeOp(EventKind kind, uint32_t operand = 0) {
  return operand << kKindBits | static_cast<uint32_t>(kind);
}
constexpr EventKind KindOf(Op op) { return static_cast<EventKind>(op & ((1U << kKindBits) - 1)); }
constexpr uint32_t OperandOf(Op op) { return op >> kKindBits; }

// A set of kinds is a mask with a bit for each.
constexpr uint32_t KindMask(std::initializer_list<EventKind> kinds) {
  uint32_t mask = 0;
  for (const EventKind kind : kinds) mask |= uint32_t{1} << static_cast<int>(kind);
  return mask;
}
// Those whose row passes the test.
template <typename Test>
constexpr uint32_t KindsWhere(Test test) {
  uint32_t mask = 0;
  for (const EventKindInfo& info : kEventKinds) {
    if (test(info)) mask |= uint32_t{1} << static_cast<int>(info.kind);
  }
  return mask;
}
constexpr uint32_t KindsWith(EventEffect effect) {
  return KindsWhere([=](const EventKindInfo& info) { return info.effect == effect; });
}
constexpr bool IsAmong(EventKind kind, uint32_t mask) {
  return (mask >> static_cast<int>(kind) & 1) != 0;
}

inline constexpr uint32_t kAllKinds = KindsWhere([](const EventKindInfo&) { return true; });
inline constexpr uint32_t kBirthKinds = KindsWith(EventEffect::kBirth);
inline constexpr uint32_t kHeapKinds = kBirthKinds | KindsWith(EventEffect::kStore);
inline constexpr uint32_t kTickKinds =
    KindsWith(EventEffect::kCall) | KindsWith(EventEffect::kReturn);

constexpr bool IsBirth(EventKind kind) { return IsAmong(kind, kBirthKinds); }

// Whether the event is a birth, a store or a copy.
constexpr bool ChangesHeap(EventKind kind) { return IsAmong(kind, kHeapKinds); }

// Whether the event advances the ticks clock.
constexpr bool IsTick(EventKind kind) { return IsAmong(kind, kTickKinds); }

// Reads a count from one constant that has two bits for each kind, so that hot loops need no load.
template <int EventKindInfo::* kColumn>
constexpr int PackedCount(EventKind kind) {
  constexpr uint64_t kPacked = [] {
    uint64_t packed = 0;
    for (const EventKindInfo& info : kEventKinds) {
      packed |= static_cast<uint64_t>(info.*kColumn) << 2 * static_cast<int>(info.kind);
    }
    return packed;
  }();
  return static_cast<int>(kPacked >> 2 * static_cast<int>(kind) & 3);
}

constexpr int ObjectCount(EventKind kind) { return PackedCount<&EventKindInfo::objects>(kind); }
constexpr int NumberCount(EventKind kind) { return PackedCount<&EventKindInfo::numbers>(kind); }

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

// Changes a thread's allocation stack, and says how many of the following births then have it.
// The stack holds the callers of the allocating method, and lasts from chunk to chunk.
class StackStep {
 public:
  enum Action : uint8_t {
    kPop,     // Removes `value` frames, or all if there are fewer.
    kPush,    // Adds a frame at call site `value`.
    kThread,  // Later steps are those of thread `value`. Each chunk starts with thread 0.
  };
  static constexpr uint32_t kMaxBirths = 15;
  static constexpr uint32_t kMaxValue = (uint32_t{1} << 26) - 1;

  StackStep() = default;
  constexpr StackStep(Action action, uint32_t value, uint32_t births = 0)
      : word_(value << 6 | births << 2 | action) {}

  constexpr Action action() const { return static_cast<Action>(word_ & 3); }
  constexpr uint32_t value() const { return word_ >> 6; }
  constexpr uint32_t births() const { return word_ >> 2 & kMaxBirths; }

  bool operator==(const StackStep&) const = default;

 private:
  uint32_t word_ = 0;
};

// A stretch of the stream. It owns nothing.
struct EventColumns {
  std::span<const Op> ops;
  std::span<const Handle> objects;
  std::span<const uint32_t> numbers;
  std::span<const ThreadRun> runs;  // Covers `ops` exactly.
  std::span<const TimeSample> times;
  std::span<const StackStep> stack_steps;  // Cover the births exactly, unless there are none.
};

}  // namespace qtrtrace
