// The replayed heap's storage: nodes, their slots, and the table that finds a node by handle.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "qtrtrace/lifetime.h"
#include "replay/engine/graph/handle_table.h"
#include "replay/engine/graph/site_table.h"

namespace qtrtrace {

// One object, in one cache line.
struct alignas(64) Node {
  enum Flag : uint8_t {
    kInUse = 1,
    kNamed = 2,     // A later event names it. It is in the handle table, which holds a reference.
    kUnborn = 4,    // Named ahead of its birth.
    kReported = 8,  // Its death was stated, but slots may still point at it.
    kHasWeakSlot = 16,
    kHasClass = 32,
    kSuspect = 64,    // The cycle search has not found it alive.
    kDoubtful = 128,  // What a cut trace lacks may still reach it, so its death is never certain.
  };
  static constexpr uint32_t kInlineSlots = 3;

  bool Is(uint8_t any_of) const { return (flags & any_of) != 0; }

  uint64_t birth_event() const { return uint64_t{birth_event_high} << 32 | birth_event_low; }
  void set_birth_event(uint64_t event) {
    birth_event_high = event >> 32;
    birth_event_low = event;
  }

  // A weak slot is always null here; ObjectGraph::weak_targets has its value.
  std::span<ObjectIndex> slots() {
    if (slot_count <= kInlineSlots) return {storage.data(), slot_count};
    ObjectIndex* outside = nullptr;
    std::memcpy(&outside, storage.data(), sizeof outside);
    return {outside, slot_count};
  }

  Handle handle;
  uint32_t stamp;  // See Reaper; 0 if it has none.
  uint32_t references;
  uint32_t site;
  uint32_t thread;
  uint32_t length;
  uint32_t slot_count;                         // Slots past these are null.
  std::array<uint32_t, kInlineSlots> storage;  // The slots, or their address and capacity.
  uint16_t flags;
  uint16_t birth_event_high;
  uint32_t birth_event_low;
  uint64_t birth_ticks;
  uint64_t birth_bytes;
};
static_assert(sizeof(Node) == 64);

// Throws std::bad_alloc when memory runs out.
class ObjectGraph {
 public:
  ObjectGraph(const Definitions& definitions, bool keeps_callers);
  ObjectGraph(const ObjectGraph&) = delete;
  ObjectGraph& operator=(const ObjectGraph&) = delete;
  ~ObjectGraph();

  Node& operator[](ObjectIndex index) const { return nodes_[index]; }
  const SiteTable& sites() const { return sites_; }
  ObjectIndex index_limit() const { return index_limit_; }

  // Makes room for so many more nodes. Only this moves nodes.
  void Reserve(size_t more);

  // A named node with no slots. Its site, thread, length and birth are for the caller to set.
  ObjectIndex Add(Handle handle) {
    ObjectIndex index = index_limit_;
    if (free_.empty()) {
      ++index_limit_;
    } else {
      index = free_.back();
      free_.pop_back();
      if (free_.size() > kAhead) __builtin_prefetch(&nodes_[free_[free_.size() - kAhead]], 1);
    }
    Node& node = nodes_[index];
    node.handle = handle;
    node.references = 1;
    node.slot_count = 0;
    node.storage = {};
    node.flags = Node::kInUse | Node::kNamed;
    node.stamp = 0;
    named_.Insert(handle, index);
    return index;
  }

  // 0 unless a named node has this handle.
  ObjectIndex Find(Handle handle) const { return named_.Find(handle); }

  // Takes a node out of the handle table. The table's reference passes to the caller.
  void Unname(Node& node) {
    named_.Erase(node.handle);
    node.flags &= ~Node::kNamed;
  }

  // Drops a node's edges, without counting.
  void ClearSlots(ObjectIndex index) {
    Node& node = nodes_[index];
    if (node.slot_count > Node::kInlineSlots) FreeSlots(node);
    if (node.Is(Node::kHasWeakSlot)) weak_targets.erase(index);
    node.slot_count = 0;
    node.flags &= ~(Node::kHasWeakSlot | Node::kHasClass);
  }

  // The index is not used again until Recycle.
  void Remove(ObjectIndex index) {
    ClearSlots(index);
    nodes_[index].flags = 0;
    removed_.push_back(index);
  }
  void Recycle() {
    free_.insert(free_.end(), removed_.begin(), removed_.end());
    removed_.clear();
  }

  // Adds null slots until there are at least `count`.
  void EnsureSlots(Node& node, uint32_t count) {
    if (count <= node.slot_count) return;
    if (count > Node::kInlineSlots) GrowSlots(node, count);
    node.slot_count = count;
  }

  // Calls visit(target) for each strong edge.
  template <typename Visit>
  void ForEachReferent(Node& node, Visit visit) const {
    for (const ObjectIndex target : node.slots()) {
      if (target != 0) visit(target);
    }
    if (node.Is(Node::kHasClass)) visit(class_nodes[sites_[node.site].type]);
  }

  ObjectId IdOf(const Node& node) const {
    return recycles.empty() ? node.handle : node.handle + (EpochOf(node) << 32);
  }

  // Of an object that has been born. Filling a record in place is much faster than returning one.
  void Describe(ObjectIndex index, Object& out) const {
    const Node& node = nodes_[index];
    const SiteFacts& site = sites_[node.site];
    out.id = IdOf(node);
    out.size = sites_.SizeOf(site, node.length);
    out.birth.event = node.birth_event();
    out.birth.ticks = node.birth_ticks;
    out.birth.bytes = node.birth_bytes;
    out.index = index;
    out.site = node.site;
    out.type = site.type;
    out.thread = node.thread;
    out.length = node.length;
    out.callers = keeps_callers_ ? callers_[index] : 0;
  }

  bool keeps_callers() const { return keeps_callers_; }
  void SetCallers(ObjectIndex index, StackMark callers) { callers_[index] = callers; }

  // Slots allocated outside their nodes so far.
  uint64_t slots_allocated() const { return slots_allocated_; }

  std::vector<uint64_t> recycles;        // The positions of the kRecycle events so far.
  std::vector<ObjectIndex> class_nodes;  // By type, while it has instances.
  absl::flat_hash_map<ObjectIndex, ObjectId> weak_targets;

 private:
  static constexpr uint32_t kLargestPooled = 256;
  static constexpr size_t kAhead = 8;

  [[gnu::cold]] uint64_t EpochOf(const Node& node) const;
  void GrowSlots(Node& node, uint32_t count);
  void FreeSlots(Node& node);
  ObjectIndex* AllocateSlots(uint32_t capacity);

  SiteTable sites_;
  Node* nodes_ = nullptr;
  size_t node_capacity_ = 0;
  const bool keeps_callers_;
  std::vector<StackMark> callers_;  // By node, which has no room for it.
  ObjectIndex index_limit_ = 1;
  std::vector<ObjectIndex> free_;
  std::vector<ObjectIndex> removed_;

  HandleTable named_;

  std::vector<std::unique_ptr<ObjectIndex[]>> slot_blocks_;
  std::span<ObjectIndex> unused_slots_;
  std::array<ObjectIndex*, kLargestPooled / 4 + 1> free_slots_{};  // Lists, by capacity / 4.
  uint64_t slots_allocated_ = 0;
};

}  // namespace qtrtrace
