// Follows the references on a method's operand stack, and its unborn objects wherever they go.
#pragma once

#include <cstdint>
#include <vector>

#include "recorder/classfile/local_set.h"
#include "recorder/instrument/plan/method_body.h"

namespace qtrtrace::instrument {

// A probe cannot reach below the top of the stack, and an exception clears it. So each reference
// that stays on the stack while time advances gets a home in a local: the one that it was loaded
// from, or else a temporary added for it.
//
// An object is *unborn* from `new`, or from the start of a constructor, until a constructor has
// been called on it. The verifier lets no probe touch it, and then all its copies are born at once.
class OperandStack {
 public:
  using LocalSet = classfile::LocalSet;
  static constexpr uint32_t kNoHome = UINT32_MAX;

  // Throws classfile::FormatError if the stack does not add up.
  explicit OperandStack(const MethodBody& body);

  bool IsReachable(uint32_t instruction) const { return at_[instruction].reached; }
  // Whether a constructor may not yet have called its superclass's.
  bool IsReceiverUnborn(uint32_t instruction) const { return at_[instruction].receiver_unborn; }

  uint32_t Height(uint32_t instruction) const;  // In words.

  // These ask about the word `depth` below the top, just before the instruction.
  uint32_t HomeAt(uint32_t instruction, uint32_t depth) const;
  bool IsPermanentAt(uint32_t instruction, uint32_t depth) const;
  bool IsPrimitiveAt(uint32_t instruction, uint32_t depth) const;
  bool IsUnbornAt(uint32_t instruction, uint32_t depth) const;
  // The `new` that made the word, or `instruction` itself if that is unknown.
  uint32_t AllocationAt(uint32_t instruction, uint32_t depth) const;

  // Whether the instruction calls a constructor on, or stores to a field of, the unborn receiver.
  bool CallsSuper(uint32_t instruction) const;
  bool IsEarlyStore(uint32_t instruction) const;

  // The homes of all but the top `skipped` words.
  LocalSet Homes(uint32_t instruction, uint32_t skipped = 0) const;

  // The temporary that must be given the instruction's result, or a handler's exception.
  uint32_t TemporaryForResult(uint32_t instruction) const;
  uint32_t TemporaryForException(uint32_t instruction) const;

  // The locals that hold an unborn object, and those whose object a constructor call gives birth
  // to. Both are right for live locals only: valid code reads none on which its paths disagree.
  LocalSet UnbornLocals(uint32_t instruction) const;
  LocalSet LocalsBornBy(uint32_t instruction) const;

  // Whether temporaries cannot mirror this stack. See stack_shadows.h.
  bool needs_shadows() const { return needs_shadows_; }
  uint32_t local_count() const { return local_count_; }

 private:
  enum class Kind : uint8_t { kPrimitive, kPermanent, kReference, kUnborn, kUnbornReceiver };

  // Values that meet where control flow joins are merged into one.
  struct Value {
    uint32_t parent = 0;
    Kind kind = Kind::kPrimitive;
    bool outlasts_time = false;
    // It arrives below the top of the stack, or while an earlier object that it stands for is
    // there.
    bool defies_temporary = false;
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
  // So are the locals that hold unborn objects. Entry 0 is the empty list.
  struct Parked {
    uint32_t local = 0;
    uint32_t value = 0;
    uint32_t next = 0;
  };
  struct State {
    uint32_t top = 0;
    uint32_t parked = 0;
  };
  struct Point : State {
    bool reached = false;
    bool receiver_unborn = false;
    uint32_t result = 0;
    uint32_t exception = 0;
  };

  State EntryState();
  void Flow(uint32_t target, State state);
  void Execute(uint32_t instruction);
  uint32_t Shuffle(classfile::Opcode op, uint32_t top);
  State Construct(uint32_t instruction);
  uint32_t Park(uint32_t local, uint32_t value, uint32_t parked);
  template <typename Predicate>
  uint32_t Unpark(uint32_t parked, Predicate leaves);
  void FindCodeBeforeSuper();
  void CountStep();
  uint32_t NewValue(Kind kind, uint32_t producer, uint32_t home = kNoHome);
  uint32_t ResultOf(uint32_t instruction);
  uint32_t Push(uint32_t value, uint32_t top);
  uint32_t Pop(uint32_t top, uint32_t words) const;
  uint32_t Root(uint32_t value) const;
  void Merge(uint32_t a, uint32_t b);
  void AssignHomes();
  uint32_t RootAt(uint32_t instruction, uint32_t depth) const;
  const Value& ValueAt(uint32_t instruction, uint32_t depth) const;
  uint32_t TemporaryFor(uint32_t value) const;

  const MethodBody& body_;
  std::vector<Point> at_;
  std::vector<Value> values_ = std::vector<Value>(1);
  std::vector<Cell> cells_ = std::vector<Cell>(1);
  std::vector<uint32_t> pending_;
  std::vector<Parked> parked_ = std::vector<Parked>(1);
  size_t steps_ = 0;
  uint32_t local_count_;
  bool needs_shadows_ = false;
};

}  // namespace qtrtrace::instrument
