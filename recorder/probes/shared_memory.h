// The off-heap memory that QtrProbe.java and the agent share.
#pragma once

#include <atomic>
#include <cstdint>

#include "libtrace/platform/cpu.h"
#include "qtrtrace/events.h"
#include "recorder/log/records.h"
#include "recorder/probes/probes.h"

namespace qtrtrace::agent {

// An object's handle is its identity hash. Probes give out those from here on. The VM counts its
// own up from 1, and the agent uses them for the objects that the VM makes.
inline constexpr Handle kFirstProbeHandle = Handle{1} << 29;
inline constexpr Handle kHandleLimit = Handle{1} << 31;

// A resolved field is the op of its stores, without kRecordBit if it is volatile, or one of these.
inline constexpr uint32_t kNotASlot = 1;
inline constexpr uint32_t kEnqueued = 2;  // The store shows that the collector cleared a reference.

// What a key of the pair table holds besides these flags is a location, or a field's offset.
inline constexpr uint32_t kEarlyKey = uint32_t{1} << 28;
inline constexpr uint32_t kOffsetKey = uint32_t{1} << 29;
inline constexpr uint32_t kStaticOffsetKey = uint32_t{1} << 30;

// One for each operating-system thread that runs Java code.
struct alignas(kCacheLineBytes) ProbeState {
  static constexpr uint32_t kPendingSize = 512;

  LogHead log;
  Handle next_handle = 0;
  Handle handle_limit = 0;
  uint32_t owner_id = 0;
  uint32_t pending_top = 0;
  uintptr_t stack_low = 0;
  uintptr_t stack_high = 0;
  uintptr_t held_lock = 0;
  uint32_t capture_location = 0;  // Of the lambda that is about to be made, if any.
  // A ring of the constructors under way that have not reached Object's: twice the location of
  // each, and twice plus one that of each store that they have made.
  uint32_t pending[kPendingSize] = {};
};

// Address space, mostly: only the pages in use take memory.
struct SharedTables {
  static constexpr uint32_t kPairCount = uint32_t{1} << 18;
  static constexpr uint64_t kPairMultiplier = 0x9e3779b97f4a7c15;
  static constexpr int kMonitorShift = 8;
  static constexpr uint32_t kStoreLockCount = 1024;
  enum Announced : int8_t { kUnknown = 0, kUnderWay = -1, kAnnounced = 1 };

  struct Pair {
    std::atomic<uint64_t> key_and_class;
    uint32_t value;
  };
  struct alignas(kCacheLineBytes) StoreLock {
    std::atomic<uintptr_t> holder;
  };

  // Throws std::system_error.
  static SharedTables& Map();

  // Remembers a value other than 0 for a key and a class object, while there is room. One thread
  // at a time may call this.
  void AddPair(uint32_t key, Handle class_object, uint32_t value);

  alignas(kCacheLineBytes) std::atomic<uint64_t> epoch;
  alignas(kCacheLineBytes) uint32_t pair_count;
  StoreLock store_locks[kStoreLockCount];
  Pair pairs[kPairCount];
  // The thread that last held any monitor in each run of handles.
  std::atomic<uint32_t> monitor_owners[kHandleLimit >> kMonitorShift];
  std::atomic<Announced> announced[kFirstProbeHandle];
  // 0 until resolved. Low and high half: an allocation's first site and its class object; a field
  // and its offset; a static field and its class object.
  std::atomic<uint64_t> locations[instrument::kMaxLocations];
  int32_t site_slots[instrument::kMaxLocations];  // -1 for arrays.
};

}  // namespace qtrtrace::agent
