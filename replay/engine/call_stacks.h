#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "qtrtrace/replay.h"

namespace qtrtrace {

// Each thread's frames, kept in step by the method that an exit or a catch names.
class CallStacks {
 public:
  CallStacks(size_t thread_count, std::span<ReplayObserver* const> observers,
             const ReplayOptions& options)
      : stacks_(thread_count), options_(options) {
    for (ReplayObserver* observer : observers) {
      if (observer->hooks().calls) observers_.push_back(observer);
    }
  }

  std::span<const Frame> operator[](uint32_t thread) const { return stacks_[thread]; }

  void Enter(uint32_t thread, uint32_t method, uint64_t position) {
    std::vector<Frame>& stack = stacks_[thread];
    const uint32_t tag =
        options_.tag_frame ? options_.tag_frame(stack.empty() ? 0 : stack.back().tag, method) : 0;
    stack.push_back({method, tag, position});
    for (ReplayObserver* observer : observers_) observer->OnEnter(thread, stack.back());
  }

  void Exit(uint32_t thread, uint32_t method) {
    if (const size_t depth = DepthOf(thread, method); depth != 0) PopTo(thread, depth - 1);
  }

  void Catch(uint32_t thread, uint32_t method) {
    if (const size_t depth = DepthOf(thread, method); depth != 0) PopTo(thread, depth);
  }

  void End(uint32_t thread) {
    PopTo(thread, 0);
    stacks_[thread].shrink_to_fit();
  }

 private:
  // Of the method's innermost frame, counting from 1; 0 if it has none.
  size_t DepthOf(uint32_t thread, uint32_t method) const {
    const std::vector<Frame>& stack = stacks_[thread];
    size_t depth = stack.size();
    while (depth != 0 && stack[depth - 1].method != method) --depth;
    return depth;
  }

  void PopTo(uint32_t thread, size_t depth) {
    for (std::vector<Frame>& stack = stacks_[thread]; stack.size() > depth; stack.pop_back()) {
      for (ReplayObserver* observer : observers_) observer->OnExit(thread, stack.back());
    }
  }

  std::vector<std::vector<Frame>> stacks_;
  std::vector<ReplayObserver*> observers_;
  const ReplayOptions& options_;
};

}  // namespace qtrtrace
