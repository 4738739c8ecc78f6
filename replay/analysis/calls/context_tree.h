#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "qtrtrace/profile.h"

namespace qtrtrace {

// Numbers call paths; 0 is the empty one. A method that calls itself stays in its context. Any
// other number for a frame can stand in for its method.
class ContextTree {
 public:
  ContextTree() = default;
  // Keeps their numbers.
  explicit ContextTree(std::span<const CallingContext> contexts) {
    children_.reserve(contexts.size());
    for (const CallingContext& context : contexts.subspan(1)) {
      children_.emplace(KeyOf(context.parent, context.method), size());
      nodes_.push_back({context.parent, context.method});
    }
  }

  // kNoIndex if it is new and the tree has `most` nodes already.
  uint32_t Child(uint32_t parent, uint32_t method, uint32_t most = kNoIndex) {
    // Calls repeat in much the same order, so what came next before usually saves a lookup.
    for (const uint32_t guess : nodes_[latest_].successors) {
      if (nodes_[guess].parent == parent && nodes_[guess].method == method) return latest_ = guess;
    }
    return FindOrAdd(parent, method, most);
  }

  uint32_t size() const { return static_cast<uint32_t>(nodes_.size()); }
  CallingContext operator[](uint32_t context) const {
    return {nodes_[context].parent, nodes_[context].method};
  }
  std::vector<CallingContext> List() const {
    std::vector<CallingContext> contexts(size());
    for (uint32_t context = 0; context < size(); ++context) contexts[context] = (*this)[context];
    return contexts;
  }

 private:
  struct Path {
    uint32_t parent = kNoIndex;
    uint32_t method = kNoIndex;
    std::array<uint32_t, 2> successors{};
  };

  static uint64_t KeyOf(uint32_t parent, uint32_t method) {
    return uint64_t{parent} << 32 | method;
  }

  uint32_t FindOrAdd(uint32_t parent, uint32_t method, uint32_t most) {
    if (nodes_[parent].method == method) return parent;
    const uint64_t key = KeyOf(parent, method);
    const auto child =
        size() < most ? children_.try_emplace(key, size()).first : children_.find(key);
    if (child == children_.end()) return kNoIndex;
    if (child->second == size()) nodes_.push_back({parent, method});
    std::array<uint32_t, 2>& successors = nodes_[latest_].successors;
    successors = {child->second, successors[0]};
    return latest_ = child->second;
  }

  std::vector<Path> nodes_ = {{}};
  absl::flat_hash_map<uint64_t, uint32_t> children_;
  uint32_t latest_ = 0;
};

}  // namespace qtrtrace
