// Decides what a method's frame does as a whole: whether it takes a slot of the shadow stack, where
// it notes its line there, and whether it keeps its own class alive.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "recorder/instrument/plan/method_body.h"
#include "recorder/instrument/plan/operand_stack.h"

namespace qtrtrace::instrument {

class FramePlan {
 public:
  struct Options {
    bool is_listed = false;      // Stacks are to show the frame.
    bool notes_lines = true;     // There is room for that.
    bool is_unloadable = false;  // Its class.
  };

  struct Call {
    uint16_t line = 0;
    bool is_super = false;  // If it throws, no handler gives the slot back.

    bool operator==(const Call&) const = default;
  };

  FramePlan(const MethodBody& body, const OperandStack& stack, Options options);

  // A frame that calls nothing needs no slot. If the VM interrupts it, the agent adds one.
  bool has_slot() const { return first_call_.has_value(); }
  Call first_call() const { return first_call_.value_or(Call()); }  // What the slot starts with.
  // What to write there before the instruction, unless it is there already.
  std::optional<Call> CallToNote(uint32_t i) const {
    return notes_.empty() ? std::nullopt : notes_[i];
  }

  bool holds_class() const { return holds_class_; }

 private:
  void PlanNotes(const MethodBody& body, const OperandStack& stack, bool notes_lines);

  std::optional<Call> first_call_;
  std::vector<std::optional<Call>> notes_;
  bool holds_class_ = false;
};

}  // namespace qtrtrace::instrument
