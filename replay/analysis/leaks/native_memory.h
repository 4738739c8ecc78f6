#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "qtrtrace/replay.h"

namespace qtrtrace {

// Follows the blocks of memory off the heap that are not yet freed.
class NativeMemory final : public ReplayObserver {
 public:
  struct Piece {
    uint64_t birth = 0;  // On the bytes clock.
    uint64_t bytes = 0;
  };
  struct Block {
    Object owner;
    uint32_t node = kNoIndex;  // The owner's, or kNoIndex if it died without freeing the block.
    std::vector<Piece> pieces;
  };

  explicit NativeMemory(const Definitions& definitions) : definitions_(definitions) {}

  Hooks hooks() const override {
    return {.events = KindMask({EventKind::kNativeAlloc, EventKind::kNativeFree})};
  }
  void OnStart(const ReplayState& state) override { state_ = &state; }
  void OnEvent(const Event& event, ObjectIndex owner, ObjectIndex second) override;

  // `heap` is that of the present moment. Leaves out what the next collection will free.
  std::vector<Block> BlocksIn(const HeapGraph& heap) const;

 private:
  const Definitions& definitions_;
  const ReplayState* state_ = nullptr;
  std::map<uint32_t, Block> blocks_;
};

}  // namespace qtrtrace
