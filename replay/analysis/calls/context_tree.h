#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "qtrtrace/profile.h"
#include "qtrtrace/table.h"

namespace qtrtrace {

// Numbers call paths; 0 is the empty one. A method that calls itself stays in its context.
class ContextTree {
 public:
  uint32_t Child(uint32_t parent, uint32_t method) {
    // Calls repeat in much the same order, so what came next before usually saves a lookup.
    for (const uint32_t guess : nodes_[latest_].successors) {
      const CallingContext& guessed = nodes_[guess].context;
      if (guessed.parent == parent && guessed.method == method) return latest_ = guess;
    }
    return FindOrAdd(parent, method);
  }

  uint32_t size() const { return static_cast<uint32_t>(nodes_.size()); }
  CallingContext operator[](uint32_t context) const { return nodes_[context].context; }

  void NoteOverflow(TableSink& sink) const {
    if (!overflowed_) return;
    sink.Note("The program has over four million call paths; later ones are cut short.");
  }

 private:
  // Interpreters and compilers can have nearly as many paths as calls.
  static constexpr uint32_t kMaxContexts = 1 << 22;

  struct Path {
    CallingContext context;
    std::array<uint32_t, 2> successors{};
  };

  uint32_t FindOrAdd(uint32_t parent, uint32_t method) {
    if (nodes_[parent].context.method == method) return parent;
    const uint64_t key = uint64_t{parent} << 32 | method;
    auto child = children_.find(key);
    if (child == children_.end()) {
      overflowed_ = size() == kMaxContexts;
      if (overflowed_) return parent;
      child = children_.emplace(key, size()).first;
      nodes_.push_back({{parent, method}});
    }
    std::array<uint32_t, 2>& successors = nodes_[latest_].successors;
    successors = {child->second, successors[0]};
    return latest_ = child->second;
  }

  std::vector<Path> nodes_ = {{}};
  absl::flat_hash_map<uint64_t, uint32_t> children_;
  uint32_t latest_ = 0;
  bool overflowed_ = false;
};

}  // namespace qtrtrace
