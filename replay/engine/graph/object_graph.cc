#include "replay/engine/graph/object_graph.h"

#include <algorithm>
#include <cstdlib>
#include <new>
#include <utility>

#include "libtrace/platform/memory.h"

namespace qtrtrace {
namespace {

constexpr size_t kSlotsPerBlock = size_t{1} << 16;
constexpr size_t kFewestNodes = size_t{1} << 14;

uint32_t& CapacityOf(Node& node) { return node.storage.back(); }

}  // namespace

ObjectGraph::ObjectGraph(const Definitions& definitions, bool keeps_callers)
    : class_nodes(definitions.types.size()), sites_(definitions), keeps_callers_(keeps_callers) {
  Reserve(0);
}

ObjectGraph::~ObjectGraph() {
  for (Node& node : std::span(nodes_, index_limit_)) {
    if (node.slot_count > Node::kInlineSlots) FreeSlots(node);
  }
  FreePages(nodes_, node_capacity_ * sizeof(Node));
}

void ObjectGraph::Reserve(size_t more) {
  const size_t needed = index_limit_ + more;
  if (needed <= node_capacity_) return;
  if (needed > UINT32_MAX) throw std::bad_alloc();
  // Remapping grows the array without copying it, and untouched pages cost nothing.
  const size_t capacity = std::max(kFewestNodes, std::bit_ceil(needed));
  const size_t bytes = capacity * sizeof(Node);
  void* memory = nodes_ == nullptr ? ReservePages(bytes)
                                   : GrowPages(nodes_, node_capacity_ * sizeof(Node), bytes);
  if (memory == nullptr) throw std::bad_alloc();
  PreferHugePages(memory, bytes);
  nodes_ = static_cast<Node*>(memory);
  node_capacity_ = capacity;
  if (keeps_callers_) callers_.resize(capacity);
}

uint64_t ObjectGraph::EpochOf(const Node& node) const {
  const uint64_t birth = node.birth_event();
  return std::lower_bound(recycles.begin(), recycles.end(), birth) - recycles.begin();
}

void ObjectGraph::GrowSlots(Node& node, uint32_t count) {
  const bool was_outside = node.slot_count > Node::kInlineSlots;
  if (was_outside && count <= CapacityOf(node)) return;
  const uint64_t wanted = std::max<uint64_t>(count, was_outside ? 2ULL * CapacityOf(node) : 0);
  const auto capacity = static_cast<uint32_t>(std::min<uint64_t>((wanted + 3) / 4 * 4, UINT32_MAX));
  ObjectIndex* slots = AllocateSlots(capacity);
  std::ranges::copy(node.slots(), slots);
  if (was_outside) FreeSlots(node);
  std::memcpy(node.storage.data(), &slots, sizeof slots);
  CapacityOf(node) = capacity;
}

ObjectIndex* ObjectGraph::AllocateSlots(uint32_t capacity) {
  slots_allocated_ += capacity;
  if (capacity > kLargestPooled) {
    // calloc leaves a large array's pages untouched until they are stored to.
    void* slots = std::calloc(capacity, sizeof(ObjectIndex));
    if (slots == nullptr) throw std::bad_alloc();
    return static_cast<ObjectIndex*>(slots);
  }
  ObjectIndex*& list = free_slots_[capacity / 4];
  ObjectIndex* slots = list;
  if (slots != nullptr) {
    std::memcpy(&list, slots, sizeof list);
  } else {
    if (unused_slots_.size() < capacity) {
      slot_blocks_.push_back(std::make_unique_for_overwrite<ObjectIndex[]>(kSlotsPerBlock));
      unused_slots_ = {slot_blocks_.back().get(), kSlotsPerBlock};
    }
    slots = unused_slots_.data();
    unused_slots_ = unused_slots_.subspan(capacity);
  }
  std::fill_n(slots, capacity, 0);
  return slots;
}

void ObjectGraph::FreeSlots(Node& node) {
  ObjectIndex* slots = node.slots().data();
  if (CapacityOf(node) > kLargestPooled) {
    std::free(slots);
    return;
  }
  ObjectIndex*& list = free_slots_[CapacityOf(node) / 4];
  std::memcpy(slots, &list, sizeof list);
  list = slots;
}

}  // namespace qtrtrace
