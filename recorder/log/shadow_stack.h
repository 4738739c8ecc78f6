// The call sites of a thread's frames, as far as its probes have noted them.
//
// A method that calls others takes the next slot as it is entered, writes the line of each call
// there, and gives the slot back as it ends. A birth logs only the slots that have changed since
// the last one: those from the top down to the first that is not marked.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

namespace qtrtrace::agent {

struct ShadowStack {
  // Any deeper frames share the last slot.
  static constexpr uint32_t kMaxDepth = (uint32_t{1} << 20) - 1;
  static constexpr uint32_t kMarked = uint32_t{1} << 31;

  // What Restore needs to undo a Push or a SetTop.
  struct Top {
    uint32_t depth = 0;
    uint32_t call_site = 0;
  };
  // That of a virtual thread, or of its carrier, while the other runs.
  struct Parked {
    std::vector<uint32_t> slots;
    uint32_t logged_depth = 0;
  };

  bool is_kept() const { return slots != nullptr; }
  Top top() const { return {depth, depth == 0 ? 0 : slots[depth] & ~kMarked}; }

  void SetTop(uint32_t call_site) const {
    if (depth > 0) slots[depth] = call_site | kMarked;
  }
  void Push(uint32_t call_site) {
    depth += depth < kMaxDepth ? 1 : 0;
    SetTop(call_site);
  }
  void Restore(Top earlier) {
    depth = earlier.depth;
    if (top().call_site != earlier.call_site) SetTop(earlier.call_site);
  }

  // Exchanges the contents.
  void Swap(Parked& other) {
    Parked own = {{slots + 1, slots + 1 + depth}, logged_depth};
    std::ranges::copy(other.slots, slots + 1);
    depth = other.slots.size();
    logged_depth = other.logged_depth;
    other = std::move(own);
  }

  uint32_t* slots = nullptr;  // From index 1. Null unless stacks are recorded.
  uint32_t depth = 0;
  uint32_t logged_depth = 0;  // Of the stack that the trace has for the thread.
};

}  // namespace qtrtrace::agent
