#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "qtrtrace/lifetime.h"

namespace qtrtrace {

// Finds an object by its handle. Handles ascend and most objects die young, so the latest sit in a
// ring by their low bits, and only those that outlast its turn move to a hash table.
class HandleTable {
 public:
  // 0 for null, and if there is none.
  ObjectIndex Find(Handle handle) const {
    const Entry& entry = ring_[handle % kRingSize];
    if (entry.handle == handle) return entry.object;
    const Entry& memo = memo_[handle % kMemoSize];
    if (memo.handle == handle) return memo.object;
    return handle == 0 || handle > highest_old_ ? 0 : FindOld(handle);
  }

  // The handle must be absent.
  void Insert(Handle handle, ObjectIndex object) {
    Entry& entry = ring_[handle % kRingSize];
    if (entry.handle != 0) Age(entry);
    entry = {handle, object};
  }

  void Erase(Handle handle) {
    Entry& entry = ring_[handle % kRingSize];
    if (entry.handle == handle) {
      entry = {};
    } else {
      EraseOld(handle);
    }
  }

 private:
  struct Entry {
    Handle handle = 0;
    ObjectIndex object = 0;
  };
  static constexpr size_t kRingSize = size_t{1} << 14;
  static constexpr size_t kMemoSize = size_t{1} << 10;

  [[gnu::noinline]] ObjectIndex FindOld(Handle handle) const {
    const auto found = old_.find(handle);
    if (found == old_.end()) return 0;
    memo_[handle % kMemoSize] = {handle, found->second};
    return found->second;
  }
  [[gnu::noinline]] void EraseOld(Handle handle) {
    old_.erase(handle);
    memo_[handle % kMemoSize] = {};
  }
  [[gnu::noinline]] void Age(const Entry& entry) {
    old_.emplace(entry.handle, entry.object);
    highest_old_ = std::max(highest_old_, entry.handle);
  }

  std::vector<Entry> ring_ = std::vector<Entry>(kRingSize);
  absl::flat_hash_map<Handle, ObjectIndex> old_;
  mutable std::vector<Entry> memo_ = std::vector<Entry>(kMemoSize);  // Recent answers of `old_`.
  Handle highest_old_ = 0;                                           // Spares a birth the lookup.
};

}  // namespace qtrtrace
