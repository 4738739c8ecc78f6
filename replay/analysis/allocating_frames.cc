#include "replay/analysis/allocating_frames.h"

#include <utility>

#include "qtrtrace/filter.h"

namespace qtrtrace {

AllocatingFrames::AllocatingFrames(const Definitions& definitions,
                                   std::span<const std::string> libraries, ContextTree* contexts)
    : definitions_(definitions), contexts_(contexts), stacks_(definitions.threads.size()) {
  // A lambda's generated class only forwards to a method that says more.
  std::vector<std::string> skipped = {"java.*", "javax.*",   "jdk.*",
                                      "sun.*",  "com.sun.*", "*$$Lambda*"};
  skipped.insert(skipped.end(), libraries.begin(), libraries.end());
  for (const Method& method : definitions.methods) {
    is_application_.push_back(!MatchesAny(skipped, method.class_name));
  }
}

void AllocatingFrames::OnEnter(uint32_t thread, const Frame& frame) {
  stacks_[thread].push_back({.method = frame.method});
}

void AllocatingFrames::OnExit(uint32_t thread, const Frame& /*frame*/) {
  const uint32_t activation = stacks_[thread].back().activation;
  stacks_[thread].pop_back();
  if (activation == kNoActivation) return;
  activations_[activation].exit = state_->now().event;
  Drop(activation);
}

void AllocatingFrames::OnEvent(const Event& event, ObjectIndex born, ObjectIndex /*unused*/) {
  const Site& site = definitions_.sites[event.operand];
  std::vector<OpenFrame>& stack = stacks_[event.thread];
  uint32_t activation = kNoActivation;
  // An object that was only discovered here may have been made anywhere.
  if (!stack.empty() && site.origin == Origin::kAllocated) {
    activation = ActivationAt(stack, AllocatingDepth(stack, site.method));
    ++activations_[activation].users;
  }
  // The index's earlier owner is dead and reported.
  Drop(std::exchange(of_object_[born], activation));
}

uint32_t AllocatingFrames::ActivationAt(std::vector<OpenFrame>& stack, size_t depth) {
  OpenFrame& frame = stack[depth];
  if (frame.activation != kNoActivation) return frame.activation;

  size_t resolved = depth + 1;
  while (resolved > 0 && stack[resolved - 1].context == kNoIndex) --resolved;
  for (; resolved <= depth; ++resolved) {
    const OpenFrame caller = resolved == 0 ? OpenFrame{.context = 0} : stack[resolved - 1];
    OpenFrame& callee = stack[resolved];
    callee.context = contexts_ != nullptr ? contexts_->Child(caller.context, callee.method) : 0;
    callee.application_method =
        is_application_[callee.method] ? callee.method : caller.application_method;
  }

  if (free_activations_.empty()) {
    free_activations_.push_back(activations_.size());
    activations_.emplace_back();
  }
  frame.activation = free_activations_.back();
  free_activations_.pop_back();
  activations_[frame.activation] = {
      .application_method = frame.application_method, .context = frame.context, .users = 1};
  return frame.activation;
}

void AllocatingFrames::Drop(uint32_t activation) {
  if (activation != kNoActivation && --activations_[activation].users == 0) {
    free_activations_.push_back(activation);
  }
}

}  // namespace qtrtrace
