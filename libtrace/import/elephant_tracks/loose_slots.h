#pragma once

#include <cstdint>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "qtrtrace/definitions.h"

namespace qtrtrace::import::et {

// Finds slots for stores that no type can describe, holder by holder, counting from 0.
class LooseSlots {
 public:
  // For a store that names its field.
  uint32_t SlotOfField(Handle holder, uint64_t field) {
    const auto [entry, is_new] = chains_.try_emplace({holder, field});
    if (is_new) {
      std::vector<Slot>& slots = holders_[holder];
      entry->second = static_cast<uint32_t>(slots.size());
      slots.push_back({field});
    }
    return entry->second;
  }

  // For a store that names only what it overwrites: a slot that holds `old_value`, or else an
  // empty one. Values are the trace's ids.
  uint32_t Replace(Handle holder, uint64_t old_value, uint64_t value) {
    std::vector<Slot>& slots = holders_[holder];
    auto chain = chains_.find(std::pair(holder, old_value));
    if (chain == chains_.end() && old_value != 0)
      chain = chains_.find(std::pair(holder, uint64_t{0}));
    auto slot = static_cast<uint32_t>(slots.size());
    if (chain == chains_.end()) {
      slots.emplace_back();
    } else {
      slot = std::exchange(chain->second, slots[chain->second].next);
      if (chain->second == kNoIndex) chains_.erase(chain);
    }
    uint32_t& first = chains_.try_emplace({holder, value}, kNoIndex).first->second;
    slots[slot] = {value, std::exchange(first, slot)};
    return slot;
  }

  void Forget(Handle holder) {
    if (holders_.empty()) return;
    const auto found = holders_.find(holder);
    if (found == holders_.end()) return;
    for (const Slot& slot : found->second) chains_.erase(std::pair(holder, slot.key));
    holders_.erase(found);
  }

 private:
  struct Slot {
    uint64_t key = 0;          // Its field or its value.
    uint32_t next = kNoIndex;  // Another slot of the holder with that value.
  };

  absl::flat_hash_map<Handle, std::vector<Slot>> holders_;
  absl::flat_hash_map<std::pair<Handle, uint64_t>, uint32_t> chains_;
};

}  // namespace qtrtrace::import::et
