#include "recorder/probes/constants.h"

#include <cstddef>

namespace qtrtrace::agent {
namespace {

// The op of a kind for which the probes write this many objects and numbers.
template <EventKind kKind, int kObjects, int kNumbers>
constexpr uint32_t WrittenWith() {
  static_assert(ObjectCount(kKind) == kObjects && NumberCount(kKind) == kNumbers,
                "change QtrProbe.java to follow the table of event kinds");
  static_assert(RecordWords(kKind) <= kMaxWordsAtOnce);
  return RecordOp(kKind);
}

// A release has no op in its record.
static_assert(WrittenWith<EventKind::kRelease, 1, 0>() != 0);
// They read these as a Java int and a byte, and tell a record's op by its sign.
static_assert(sizeof(Op) == 4 && sizeof(Hash) == 4 && kRecordBit == kHandleLimit);
static_assert(sizeof SharedTables::announced[0] == 1 &&
              sizeof SharedTables::site_has_stack_slot[0] == 1);
// They read a pending constructor as a long, and tell a marked slot by its sign.
static_assert(sizeof(ProbeState::Pending) == 8 && offsetof(ProbeState::Pending, depth) == 4);
static_assert(kMarkedSlot == kRecordBit && sizeof *ProbeState::stack_slots == 4);

}  // namespace

ProbeConstants SharedConstants(const SharedTables& tables, Detail detail, bool has_stacks) {
  const auto address = [](const void* table) { return reinterpret_cast<int64_t>(table); };
  return {
      {"EPOCH", address(&tables.epoch)},
      {"ANNOUNCED", address(tables.announced)},
      {"LOCATIONS", address(tables.locations)},
      {"SITE_SLOTS", address(tables.site_slots)},
      {"SITE_HAS_STACK_SLOT", address(tables.site_has_stack_slot)},
      {"PAIRS", address(tables.pairs)},
      {"MONITOR_OWNERS", address(tables.monitor_owners)},
      {"STORE_LOCKS", address(tables.store_locks)},
      {"LOCATION_BYTES", sizeof tables.locations[0]},
      {"SITE_SLOTS_BYTES", sizeof tables.site_slots[0]},
      {"PAIR_BYTES", sizeof tables.pairs[0]},
      {"PAIR_VALUE", offsetof(SharedTables::Pair, value)},
      {"MONITOR_OWNER_BYTES", sizeof tables.monitor_owners[0]},
      {"STORE_LOCK_BYTES", sizeof(SharedTables::StoreLock)},
      {"LAST_HOLDER", offsetof(SharedTables::StoreLock, last_holder)},
      {"LAST_EPOCH", offsetof(SharedTables::StoreLock, last_epoch)},
      {"TURNS", offsetof(SharedTables::StoreLock, turns)},
      {"STORE_OWNERS", address(tables.store_owners)},
      {"ADDRESS_BYTES", sizeof(uintptr_t)},
      {"PENDING_BYTES", sizeof ProbeState::pending[0]},
      {"CURSOR", offsetof(ProbeState, log.cursor)},
      {"LIMIT", offsetof(ProbeState, log.limit)},
      {"SEEN_EPOCH", offsetof(ProbeState, log.seen_epoch)},
      {"OWNED_EPOCH", offsetof(ProbeState, log.owned_epoch)},
      {"NEXT_HANDLE", offsetof(ProbeState, next_handle)},
      {"HANDLE_LIMIT", offsetof(ProbeState, handle_limit)},
      {"STACK_LOW", offsetof(ProbeState, stack_low)},
      {"STACK_HIGH", offsetof(ProbeState, stack_high)},
      {"OWNER_ID", offsetof(ProbeState, owner_id)},
      {"PENDING_TOP", offsetof(ProbeState, pending_top)},
      {"PENDING", offsetof(ProbeState, pending)},
      {"STORING", offsetof(ProbeState, storing)},
      {"LOCK_COUNT", offsetof(ProbeState, lock_count)},
      {"LOCKS", offsetof(ProbeState, locks)},
      {"CAPTURE_LOCATION", offsetof(ProbeState, capture_location)},
      {"STACK_SLOTS", offsetof(ProbeState, stack_slots)},
      {"LOGGED_DEPTH", offsetof(ProbeState, logged_depth)},
      {"MAX_DEPTH", kMaxStackDepth},
      {"MAX_WORDS_AT_ONCE", kMaxWordsAtOnce},
      {"RECORDS_STACKS", has_stacks},
      {"POP_FRAMES", RecordOp(kPopFrames)},
      {"PUSH_FRAME", RecordOp(kPushFrame)},
      {"PAIR_MULTIPLIER", static_cast<int64_t>(SharedTables::kPairMultiplier)},
      {"FIRST_MIXED", kFirstMixed},
      {"MIX_FACTOR", kMixFactor},
      {"MIX_INVERSE", kMixInverse},
      {"HASH_MASK", kHashMask},
      {"RECORDS_USES", detail == Detail::kUses},
      {"PENDING_MASK", ProbeState::kPendingSize - 1},
      {"PAIR_MASK", SharedTables::kPairCount - 1},
      {"MONITOR_SHIFT", SharedTables::kMonitorShift},
      {"STRIPE_SHIFT", StoreRules::kStripeShift},
      {"SHARED", StoreRules::kShared},
      {"GROUP_MASK", StoreRules::kGroupCount - 1},
      {"LANE_COUNT", StoreRules::kLaneCount},
      {"LANE_SHIFT", StoreRules::kLaneShift},
      {"TURNS_TO_KEEP", StoreRules::kTurnsToKeep},
      {"KEPT", StoreRules::kKept},
      {"SEVERAL_HOLDERS", StoreRules::kSeveralHolders},
      {"KIND_BITS", kKindBits},
      {"RECORD", kRecordBit},
      {"BIRTH", WrittenWith<EventKind::kBirth, 1, 0>()},
      {"SIZED_BIRTH", WrittenWith<EventKind::kSizedBirth, 1, 1>()},
      {"FIELD_STORE", WrittenWith<EventKind::kFieldStore, 2, 0>()},
      {"ELEMENT_STORE", WrittenWith<EventKind::kElementStore, 2, 1>()},
      {"COPY", WrittenWith<EventKind::kCopy, 2, 3>()},
      {"USE", WrittenWith<EventKind::kUse, 1, 0>()},
      {"ENTER", WrittenWith<EventKind::kEnter, 1, 0>()},
      {"ENTER_STATIC", WrittenWith<EventKind::kEnterStatic, 0, 0>()},
      {"EXIT", WrittenWith<EventKind::kExit, 0, 0>()},
      {"UNWIND", WrittenWith<EventKind::kUnwind, 1, 0>()},
      {"THROW", WrittenWith<EventKind::kThrow, 1, 0>()},
      {"CATCH", WrittenWith<EventKind::kCatch, 1, 0>()},
      {"BEGIN_SPAN", WrittenWith<EventKind::kSpanBegin, 0, 0>()},
      {"END_SPAN", WrittenWith<EventKind::kSpanEnd, 0, 0>()},
      {"RECORDING", address(&tables.recording)},
      {"AWAITS_START", address(&tables.awaits_start)},
      {"STALE", address(tables.stale)},
      {"JOINED", offsetof(ProbeState, joined)},
      {"INHERITED", offsetof(ProbeState, inherited)},
      {"FROM_THE_START", static_cast<int>(ProbeMode::kFromTheStart)},
      {"SWITCHABLE", static_cast<int>(ProbeMode::kSwitchable)},
      {"UNLOGGED", StoreRules::kUnlogged},
      {"UNREAD", kUnreadStack},
      {"NOT_A_SLOT", kNotASlot},
      {"ENQUEUED", kEnqueued},
      {"SLOT_KEY", kSlotKey},
      {"EARLY_KEY", kEarlyKey},
      {"OFFSET_KEY", kOffsetKey},
      {"STATIC_OFFSET_KEY", kStaticOffsetKey},
  };
}

}  // namespace qtrtrace::agent
