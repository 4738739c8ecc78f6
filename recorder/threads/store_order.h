// Makes the order of the records of racing stores that of the stores themselves.
//
// The first thread to store to an object of a stripe owns the stripe. It takes no lock, and only
// shows in its ProbeState that a store is under way. When a second thread comes, it waits for that
// store, and the stripe is shared for good. From then on each store holds a lock from its record
// until it is done, and raises the epoch if another thread had that lock in the same one.
// A thread that has a lock to itself comes to keep it, and then stores as an owner does.
//
// The probes do all this themselves, and come here to claim a stripe or to wait.
#pragma once

#include <atomic>
#include <cstdint>
#include <mutex>

#include "absl/container/flat_hash_set.h"
#include "absl/functional/function_ref.h"
#include "recorder/instrument/catalog.h"
#include "recorder/log/thread_log.h"
#include "recorder/probes/shared_memory.h"

namespace qtrtrace::agent {

// Thread-safe. Nothing here may be called in a heap session, which a storing thread may wait for.
class StoreOrder {
 public:
  StoreOrder(SharedTables& tables, instrument::Catalog& catalog)
      : tables_(tables), catalog_(catalog) {}

  void AddThread(const ProbeState& thread);
  void RemoveThread(const ProbeState& thread);

  // Afterwards no other thread stores to the holder without a lock.
  void Share(const ProbeState& self, ThreadLog& log, Hash holder);
  void Lock(const ProbeState& self, ThreadLog& log, SharedTables::StoreLock& lock);

  // While the clock is halted: waits until the thread has made every store that it has logged.
  void AwaitLoggedStores(uintptr_t thread, ThreadLog& log);

  // Paused probes let go of nothing, so from now on no one waits for them.
  void Pause() { is_paused_ = true; }
  // For a new recording, whose threads log nothing yet: waits for the stores that they have under
  // way, and frees all locks.
  void Resume(ThreadLog& log);

  // Holds the lock for a store that native code makes. The index is 0 for a field.
  class NativeStore {
   public:
    NativeStore(StoreOrder& order, const ProbeState& self, ThreadLog& log, Hash holder,
                uint32_t index);
    ~NativeStore();
    NativeStore(const NativeStore&) = delete;
    NativeStore& operator=(const NativeStore&) = delete;

   private:
    const std::atomic<uint64_t>& epoch_;
    const uintptr_t self_;
    SharedTables::StoreLock& lock_;
  };

 private:
  // False, with a gap in the trace, if it gives up: the other thread may be suspended.
  bool Await(ThreadLog& log, absl::FunctionRef<bool()> is_done);
  // For a thread that has just lost a stripe or a kept lock: orders what follows after its stores.
  void FollowStoresOf(uintptr_t thread, ThreadLog& log, absl::FunctionRef<bool(Hash)> is_affected);
  // False if the thread has ended.
  bool Inspect(uintptr_t thread, absl::FunctionRef<bool(const ProbeState&)> ask);

  SharedTables& tables_;
  instrument::Catalog& catalog_;
  std::atomic<bool> has_given_up_ = false;
  std::atomic<bool> is_paused_ = false;
  std::mutex mutex_;
  absl::flat_hash_set<uintptr_t> threads_;
};

}  // namespace qtrtrace::agent
