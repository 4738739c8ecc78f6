#include "replay/analysis/leaks/native_memory.h"

#include <algorithm>
#include <string_view>

namespace qtrtrace {
namespace {

// Direct buffers and automatic arenas have cleaners. Other arenas must be closed.
bool IsFreedByCollector(std::string_view owner_type) {
  return !owner_type.starts_with("jdk.internal.foreign.") ||
         owner_type.find("Implicit") != std::string_view::npos;
}

}  // namespace

void NativeMemory::OnEvent(const Event& event, ObjectIndex owner, ObjectIndex /*second*/) {
  if (event.kind == EventKind::kNativeFree) {
    blocks_.erase(event.operand);
    return;
  }
  const Object described = state_->Describe(owner);
  if (described.type == kNoIndex) return;
  Block& block = blocks_[event.operand];
  block.owner = described;
  block.pieces.push_back({state_->now().bytes, event.numbers[0]});
}

std::vector<NativeMemory::Block> NativeMemory::BlocksIn(const HeapGraph& heap) const {
  std::vector<Block> blocks;
  for (const auto& [number, block] : blocks_) {
    const auto found = std::ranges::equal_range(heap.objects, block.owner.birth.event, {},
                                                [](const Object& o) { return o.birth.event; });
    if (found.empty() && IsFreedByCollector(definitions_.types[block.owner.type].name)) continue;
    blocks.push_back(block);
    if (!found.empty()) blocks.back().node = found.begin() - heap.objects.begin();
  }
  return blocks;
}

}  // namespace qtrtrace
