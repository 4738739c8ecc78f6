#include "recorder/threads/store_order.h"

#include <algorithm>
#include <chrono>
#include <thread>

#include "libtrace/platform/cpu.h"
#include "libtrace/platform/memory.h"
#include "libtrace/platform/thread.h"

namespace qtrtrace::agent {
namespace {

uintptr_t AddressOf(const ProbeState& thread) { return reinterpret_cast<uintptr_t>(&thread); }

// NOLINTNEXTLINE(performance-no-int-to-ptr)
ProbeState& StateAt(uintptr_t thread) { return *reinterpret_cast<ProbeState*>(thread); }

uint32_t StripeOf(Hash holder) { return HandleOfHash(holder) >> StoreRules::kStripeShift; }

}  // namespace

void StoreOrder::AddThread(const ProbeState& thread) {
  const std::lock_guard lock(mutex_);
  threads_.insert(AddressOf(thread));
}

void StoreOrder::RemoveThread(const ProbeState& thread) {
  const std::lock_guard lock(mutex_);
  threads_.erase(AddressOf(thread));
}

void StoreOrder::Share(const ProbeState& self, ThreadLog& log, Hash holder) {
  const uint32_t stripe = StripeOf(holder);
  std::atomic<uintptr_t>& entry = tables_.store_owners[stripe];
  uintptr_t owner = 0;
  if (entry.compare_exchange_strong(owner, AddressOf(self)) || owner == AddressOf(self)) return;
  if (owner == StoreRules::kShared || owner == StoreRules::kBeingShared ||
      !entry.compare_exchange_strong(owner, StoreRules::kBeingShared)) {
    Await(log, [&] { return entry == StoreRules::kShared; });
    return;
  }
  FollowStoresOf(owner, log, [&](Hash other) { return StripeOf(other) == stripe; });
  entry = StoreRules::kShared;
}

void StoreOrder::Lock(const ProbeState& self, ThreadLog& log, SharedTables::StoreLock& lock) {
  uintptr_t found = 0;
  const bool is_taken = Await(log, [&] {
    found = lock.holder.load(std::memory_order_relaxed);
    const bool is_free = found == 0 || (found & StoreRules::kKept) != 0;
    return found == AddressOf(self) ||
           (is_free && lock.holder.compare_exchange_strong(found, AddressOf(self)));
  });
  if (!is_taken) lock.holder = AddressOf(self);
  const uintptr_t keeper = found - StoreRules::kKept;
  if ((found & StoreRules::kKept) == 0 || keeper == AddressOf(self)) return;
  const size_t group = (&lock - tables_.store_locks[0]) / StoreRules::kLaneCount;
  FollowStoresOf(keeper, log, [&](Hash other) { return other % StoreRules::kGroupCount == group; });
}

void StoreOrder::FollowStoresOf(uintptr_t thread, ThreadLog& log,
                                absl::FunctionRef<bool(Hash)> is_affected) {
  // After this, either the thread sees its loss, or its store is seen to be under way.
  if (Inspect(thread, [](const ProbeState& /*state*/) { return true; })) FenceAllThreads();
  Await(log, [&] {
    return !Inspect(thread, [&](const ProbeState& state) {
      const int32_t storing = state.storing;
      return storing == StoreRules::kSeveralHolders || (storing != 0 && is_affected(storing));
    });
  });
  log.RaiseEpoch();
}

void StoreOrder::AwaitLoggedStores(uintptr_t thread, ThreadLog& log) {
  FenceAllThreads();
  Await(log, [&] {
    return !Inspect(
        thread, [](const ProbeState& state) { return state.is_storing() && !state.log.is_halted; });
  });
}

void StoreOrder::Resume(ThreadLog& log) {
  if (!is_paused_.exchange(false)) return;
  has_given_up_ = false;
  Await(log, [&] {
    const std::lock_guard lock(mutex_);
    return std::ranges::none_of(threads_, [](uintptr_t thread) {
      return StateAt(thread).storing == StoreRules::kUnlogged;
    });
  });
  ClearPages(tables_.store_locks, sizeof tables_.store_locks);
  ClearPages(tables_.store_owners, sizeof tables_.store_owners);
  const std::lock_guard lock(mutex_);
  for (const uintptr_t thread : threads_) StateAt(thread).storing = 0;
}

bool StoreOrder::Await(ThreadLog& log, absl::FunctionRef<bool()> is_done) {
  constexpr int kSpins = 64;
  constexpr int kYields = 16;
  constexpr int kNaps = 30'000;
  for (int attempt = 0; attempt < kSpins + kYields + kNaps; ++attempt) {
    if (is_done()) return true;
    if (is_paused_) return false;
    if (attempt < kSpins) {
      SpinPause();
    } else if (attempt < kSpins + kYields) {
      std::this_thread::yield();
    } else {
      std::this_thread::sleep_for(std::chrono::microseconds(50));
      log.Refill();  // Waits out a snapshot, which may have halted the other thread.
    }
  }
  if (!has_given_up_.exchange(true)) {
    catalog_.Add(
        Gap{"the order of a store", "its thread stood still for seconds in the middle of it"});
  }
  return false;
}

bool StoreOrder::Inspect(uintptr_t thread, absl::FunctionRef<bool(const ProbeState&)> ask) {
  const std::lock_guard lock(mutex_);
  return threads_.contains(thread) && ask(StateAt(thread));
}

StoreOrder::NativeStore::NativeStore(StoreOrder& order, const ProbeState& self, ThreadLog& log,
                                     Hash holder, uint32_t index)
    : epoch_(order.tables_.epoch),
      self_(AddressOf(self)),
      lock_(order.tables_.store_locks[holder % StoreRules::kGroupCount]
                                     [(index >> StoreRules::kLaneShift) % StoreRules::kLaneCount]) {
  order.Share(self, log, holder);
  order.Lock(self, log, lock_);
  if (lock_.last_holder != self_ && lock_.last_epoch == epoch_) log.RaiseEpoch();
}

StoreOrder::NativeStore::~NativeStore() {
  if (lock_.holder != self_) return;
  lock_.last_holder = self_;
  lock_.last_epoch = epoch_;
  lock_.holder = 0;
}

}  // namespace qtrtrace::agent
