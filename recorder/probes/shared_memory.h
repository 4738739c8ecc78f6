// The off-heap memory that QtrProbe.java and the agent share.
#pragma once

#include <atomic>
#include <cstdint>

#include "libtrace/platform/cpu.h"
#include "libtrace/platform/memory.h"
#include "qtrtrace/events.h"
#include "recorder/log/records.h"
#include "recorder/probes/probes.h"

namespace qtrtrace::agent {

// Probes give out the handles from here on. Those from kFirstMixed up to here are for the objects
// that the agent announces.
inline constexpr Handle kFirstProbeHandle = Handle{1} << 29;
inline constexpr Handle kHandleLimit = kHashMask + 1;

// A resolved field is the op of its stores, without kRecordBit if it is volatile, or one of these.
inline constexpr uint32_t kNotASlot = 1;
inline constexpr uint32_t kEnqueued = 2;  // The store shows that the collector cleared a reference.

// What a key of the pair table holds besides these flags is a location, a slot, or a field's
// offset.
inline constexpr uint32_t kInitialKey = uint32_t{1} << 26;
inline constexpr uint32_t kSlotKey = uint32_t{1} << 27;
inline constexpr uint32_t kEarlyKey = uint32_t{1} << 28;
inline constexpr uint32_t kOffsetKey = uint32_t{1} << 29;
inline constexpr uint32_t kStaticOffsetKey = uint32_t{1} << 30;

// Stores to one slot must be logged in the order in which they happen. threads/store_order.h says
// how.
struct StoreRules {
  static constexpr int kStripeShift = 10;  // Handles that agree above this bit have one owner.
  static constexpr uintptr_t kShared = 1;
  static constexpr uintptr_t kBeingShared = 2;
  // A shared holder has a group of locks. Its fields take the first, and its elements take turns.
  static constexpr uint32_t kGroupCount = 4096;
  static constexpr uint32_t kLaneCount = 8;
  static constexpr int kLaneShift = 6;
  // A thread that takes a lock this often in a row keeps it, and adds kKept to its holder.
  static constexpr uint32_t kTurnsToKeep = 1024;
  static constexpr uintptr_t kKept = 1;
  static constexpr int32_t kSeveralHolders = -1;
  static constexpr int32_t kUnlogged = -2;  // The store began before the recording.
};

enum class ProbeMode : uint8_t {
  kFromTheStart = 1,  // The recording began with the JVM, so probes need not ask.
  kSwitchable = 2,
};

// heap/shadow_stack.h explains these.
inline constexpr int32_t kUnreadStack = -1;
inline constexpr uint32_t kMaxStackDepth = (uint32_t{1} << 20) - 1;
inline constexpr uint32_t kMarkedSlot = uint32_t{1} << 31;

// One for each operating-system thread that runs Java code.
struct alignas(kCacheLineBytes) ProbeState {
  static constexpr uint32_t kPendingSize = 512;

  bool is_storing() const { return storing != 0 || lock_count != 0; }

  LogHead log;
  Handle next_handle = 0;
  Handle handle_limit = 0;
  uint32_t owner_id = 0;
  uint32_t pending_top = 0;
  uintptr_t stack_low = 0;
  uintptr_t stack_high = 0;
  // The holder of the store under way if that takes no lock, a constant of StoreRules, or 0.
  std::atomic<int32_t> storing = 0;
  std::atomic<uint32_t> lock_count = 0;
  uintptr_t locks[2 * StoreRules::kLaneCount] = {};
  uint32_t capture_location = 0;    // Of the lambda that is about to be made, if any.
  uint32_t* stack_slots = nullptr;  // From index 1. Null unless stacks are recorded.
  uint32_t logged_depth = 0;        // Of the stack that the trace has for the thread.
  int32_t inherited = 0;            // kUnreadStack, or the slot whose line is yet to be read, or 0.
  uint32_t joined = 0;              // The last recording that the thread's probes have joined.
  // A ring of the constructors under way that have not reached Object's: twice the location of
  // each, and twice plus one that of each store that they have made.
  struct Pending {
    uint32_t entry = 0;
    uint32_t depth = 0;  // Of the shadow stack then.
  };
  Pending pending[kPendingSize];
};

// Address space, mostly: only the pages in use take memory.
struct SharedTables {
  static constexpr uint32_t kPairCount = uint32_t{1} << 18;
  static constexpr uint64_t kPairMultiplier = 0x9e3779b97f4a7c15;
  static constexpr int kMonitorShift = 8;
  enum Announced : int8_t { kUnknown = 0, kUnderWay = -1, kAnnounced = 1 };

  struct Pair {
    std::atomic<uint64_t> key_and_class;
    uint32_t value;
  };
  struct alignas(kCacheLineBytes) StoreLock {
    std::atomic<uintptr_t> holder;
    uintptr_t last_holder;
    uint64_t last_epoch;  // When that let go.
    uint32_t turns;       // How often it has had the lock in a row.
  };

  // Throws std::system_error.
  static SharedTables& Map();

  // Remembers a value other than 0 for a key and a class object, while there is room. One thread
  // at a time may call this.
  void AddPair(uint32_t key, Hash class_object, uint32_t value);

  // Forgets the sites and slots that probes have cached, none of which may be running.
  void ForgetResolutions(uint32_t location_count);

  // A stale handle is in an object's header, but the present recording has not announced it.
  bool IsStale(Handle handle) const { return (stale[handle / 32] >> handle % 32 & 1) != 0; }
  void SetStale(Handle first, Handle limit, bool is_stale);

  alignas(kCacheLineBytes) std::atomic<uint32_t> recording;  // Counts from 1; 0 while paused.
  std::atomic<uint32_t> awaits_start;  // Whether a starting point is yet to be reached.
  alignas(kCacheLineBytes) std::atomic<uint64_t> epoch;
  alignas(kCacheLineBytes) uint32_t pair_count;
  alignas(kPageBytes) StoreLock store_locks[StoreRules::kGroupCount][StoreRules::kLaneCount];
  // By stripe: a thread's ProbeState, kShared, kBeingShared, or 0 before the first store.
  alignas(kPageBytes) std::atomic<uintptr_t> store_owners[kHandleLimit >> StoreRules::kStripeShift];
  Pair pairs[kPairCount];
  // The thread that last held any monitor in each run of handles.
  std::atomic<uint32_t> monitor_owners[kHandleLimit >> kMonitorShift];
  alignas(kPageBytes)
      std::atomic<Announced> announced[kFirstMixed];  // Any other hash is announced, or stale.
  std::atomic<uint32_t> stale[kHandleLimit / 32];
  // 0 until resolved. Low and high half: an allocation's first site and its class object; a field
  // and its offset; a static field and its class object.
  std::atomic<uint64_t> locations[instrument::kMaxLocations];
  int32_t site_slots[instrument::kMaxLocations];        // -1 for arrays.
  bool site_has_stack_slot[instrument::kMaxLocations];  // Its own frame is none of its callers.
};

}  // namespace qtrtrace::agent
