// Emits the probes that belong to single instructions, and to a method's entry and exits.
#pragma once

#include <cstdint>
#include <vector>

#include "recorder/instrument/assembler.h"
#include "recorder/instrument/class_context.h"
#include "recorder/instrument/plan/frame_plan.h"
#include "recorder/instrument/plan/method_body.h"
#include "recorder/instrument/plan/operand_stack.h"

namespace qtrtrace::instrument {

// Stores are logged before they happen. A probe that overflows the stack then prevents its store,
// and a thread that is held up in a probe has made no change that the trace lacks. The original
// instruction still does the work, and throws whatever it would have.
class ProbeEmitter {
 public:
  // The most that any probe adds to the operand stack.
  static constexpr uint32_t kExtraStack = 5;

  ProbeEmitter(const MethodBody& body, const OperandStack& stack, ClassContext& context,
               Fidelity fidelity, Assembler& out);

  bool timed() const { return timed_; }
  // Whether an exception that leaves the method needs a probe even if nothing is held.
  bool watches_unwinding() const {
    return timed_ || locks_ || upcall_ != Upcall::kNone || body_.defers_statics ||
           frame_.has_slot() || frame_.holds_class() || span_ != kNoIndex;
  }
  bool Watches(const classfile::Handler& handler) const;  // Likewise.
  bool has_slot() const { return frame_.has_slot(); }
  // A leaf logs its entry only as it ends, so it needs its receiver until then.
  bool is_leaf() const { return is_leaf_; }
  // One more than the last local that the probes have taken for themselves, or 0.
  uint32_t local_limit() const { return local_limit_; }
  // Adds those of them that last from the entry on.
  void DeclareOwnLocals(classfile::Frame& frame) const;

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
  void Leave(bool has_outcome);  // A result or an exception, on the stack.
  void NoteArrayLength(uint32_t i);
  void AllocateMemory(const classfile::Instruction& instruction);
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
  uint32_t CallSiteOf(FramePlan::Call call);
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
  const Upcall upcall_;
  const uint32_t span_;  // The label of its calls, or kNoIndex.
  const FramePlan frame_;
  const bool is_leaf_;
  const uint32_t depth_local_;  // Of the shadow stack, on entry.
  const uint32_t class_local_;
  const uint32_t first_scratch_local_;
  uint32_t local_limit_;
  absl::flat_hash_map<std::pair<uint16_t, bool>, uint32_t> call_sites_;
  std::vector<bool> is_target_;  // By instruction, once needed.
  uint32_t method_index_ = kNoIndex;
  std::vector<uint16_t> lines_;  // By instruction, once needed.
};

}  // namespace qtrtrace::instrument
