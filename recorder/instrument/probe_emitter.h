// Emits the probes that belong to single instructions, and to a method's entry and exits.
#pragma once

#include <cstdint>
#include <vector>

#include "recorder/instrument/assembler.h"
#include "recorder/instrument/class_context.h"
#include "recorder/instrument/plan/method_body.h"
#include "recorder/instrument/plan/operand_stack.h"

namespace qtrtrace::instrument {

// Stores are logged before they happen. A probe that overflows the stack then prevents its store,
// and a thread that is held up in a probe has made no change that the trace lacks. The original
// instruction still does the work, and throws whatever it would have.
class ProbeEmitter {
 public:
  // The most that any probe adds to the operand stack, and to the locals.
  static constexpr uint32_t kExtraStack = 5;
  static constexpr uint32_t kScratchLocals = 4;

  ProbeEmitter(const MethodBody& body, const OperandStack& stack, ClassContext& context,
               Fidelity fidelity, Assembler& out);

  bool timed() const { return timed_; }
  // Whether an exception that leaves the method needs a probe even if nothing is held.
  bool watches_unwinding() const { return timed_ || locks_ || interrupts_ || body_.defers_statics; }
  // A leaf logs its entry only as it ends, so it needs its receiver until then.
  bool is_leaf() const { return is_leaf_; }
  bool used_scratch_locals() const { return used_scratch_locals_; }

  void Entry();
  // Emits the instruction with its probes. `released` is logged first.
  void Instruction(uint32_t i, const classfile::Instruction& instruction,
                   classfile::LocalSet released, const classfile::LocalSet& cleared);
  // What follows a lock or an unlock, and belongs under the handlers of the next instruction.
  void AfterMonitor(uint32_t i);
  // Both expect the exception on the stack.
  void Catch();
  void Unwind();

 private:
  void Return(uint32_t i, classfile::LocalSet released);
  void Initialized();
  void Enter();
  void Leaf(const classfile::LocalSet& released, bool hands_on);
  void Leave();
  void Monitor();
  void CopyLock(uint32_t i);
  void Linked();
  void Use(uint32_t i);
  void Act(uint32_t i, const classfile::Instruction& instruction);
  void AnnounceEarlyStores();
  void Store(uint32_t i, const classfile::Instruction& instruction);
  void CallThroughHandle(const classfile::Instruction& instruction);
  void PushClass(uint16_t constant);

  uint32_t MethodIndex();
  uint32_t LocationAt(uint32_t i, std::string_view class_name = {});
  uint32_t FieldLocation(uint32_t constant);
  uint32_t AddFieldLocation(const classfile::MemberRef& field);
  uint16_t LineAt(uint32_t i);

  const MethodBody& body_;
  const OperandStack& stack_;
  ClassContext& context_;
  const Fidelity fidelity_;
  Assembler& out_;
  const bool timed_;
  const bool locks_;
  const bool interrupts_;
  const bool is_leaf_;
  bool used_scratch_locals_ = false;
  uint32_t method_index_ = kNoIndex;
  std::vector<uint16_t> lines_;  // By instruction, once needed.
};

}  // namespace qtrtrace::instrument
