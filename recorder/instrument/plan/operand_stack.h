// Follows the references on a method's operand stack.
#pragma once

#include <cstdint>
#include <vector>

#include "recorder/classfile/local_set.h"
#include "recorder/instrument/plan/method_body.h"

namespace qtrtrace::instrument {

// A probe cannot reach below the top of the stack, and an exception clears it. So each reference
// that stays on the stack while time advances gets a home in a local: the one that it was loaded
// from, or else a temporary added for it.
class OperandStack {
 public:
  static constexpr uint32_t kNoHome = UINT32_MAX;

  // Throws classfile::FormatError if the stack does not add up.
  explicit OperandStack(const MethodBody& body);

  bool IsReachable(uint32_t instruction) const { return at_[instruction].reached; }
  // Whether a constructor may not yet have called its superclass's.
  bool IsReceiverUnborn(uint32_t instruction) const { return at_[instruction].receiver_unborn; }

  // These ask about the word `depth` below the top, just before the instruction.
  uint32_t HomeAt(uint32_t instruction, uint32_t depth) const;
  bool IsPermanentAt(uint32_t instruction, uint32_t depth) const;
  bool IsUnbornReceiverAt(uint32_t instruction, uint32_t depth) const;
  // The `new` that made the word, or `instruction` itself if that is unknown.
  uint32_t AllocationAt(uint32_t instruction, uint32_t depth) const;

  // The homes of all but the top `skipped` words.
  classfile::LocalSet Homes(uint32_t instruction, uint32_t skipped = 0) const;

  // The temporary that must be given the instruction's result, or a handler's exception.
  uint32_t TemporaryForResult(uint32_t instruction) const;
  uint32_t TemporaryForException(uint32_t instruction) const;

  // Locals that may hold an object before its constructor has run. No probe may read them.
  const classfile::LocalSet& opaque_locals() const { return opaque_locals_; }
  uint32_t local_count() const { return local_count_; }

 private:
  enum class Kind : uint8_t { kPrimitive, kPermanent, kReference, kUnborn, kUnbornReceiver };

  // Values that meet where control flow joins are merged into one.
  struct Value {
    uint32_t parent = 0;
    Kind kind = Kind::kPrimitive;
    bool outlasts_time = false;
    uint32_t producer = 0;
    uint32_t home = kNoHome;
    uint32_t first = UINT32_MAX;  // The range of instructions that see it on the stack.
    uint32_t last = 0;
  };
  // Stacks are lists that share their tails. Cell 0 is the empty stack, and value 0 any primitive.
  struct Cell {
    uint32_t value = 0;
    uint32_t below = 0;
  };
  struct Point {
    bool reached = false;
    bool receiver_unborn = false;
    uint32_t top = 0;
    uint32_t result = 0;
    uint32_t exception = 0;
  };

  void Flow(uint32_t target, uint32_t top, bool receiver_unborn);
  void Execute(uint32_t instruction);
  uint32_t Shuffle(classfile::Opcode op, uint32_t top);
  uint32_t Construct(uint32_t instruction, uint32_t receiver, uint32_t top);
  uint32_t NewValue(Kind kind, uint32_t producer, uint32_t home = kNoHome);
  uint32_t ResultOf(uint32_t instruction);
  uint32_t Push(uint32_t value, uint32_t top);
  uint32_t Pop(uint32_t top, uint32_t words) const;
  uint32_t Root(uint32_t value) const;
  void Merge(uint32_t a, uint32_t b);
  void AssignHomes();
  const Value& ValueAt(uint32_t instruction, uint32_t depth) const;
  uint32_t TemporaryFor(uint32_t value) const;

  const MethodBody& body_;
  std::vector<Point> at_;
  std::vector<Value> values_ = std::vector<Value>(1);
  std::vector<Cell> cells_ = std::vector<Cell>(1);
  std::vector<uint32_t> pending_;
  classfile::LocalSet opaque_locals_;
  uint32_t local_count_;
};

}  // namespace qtrtrace::instrument
