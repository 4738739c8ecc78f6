// What each instruction means to the recorder.
#pragma once

#include <cstdint>
#include <string_view>
#include <vector>

#include "recorder/classfile/code.h"
#include "recorder/instrument/effects/class_index.h"
#include "recorder/probes/probes.h"

namespace qtrtrace::instrument {

// Whether events can happen while the instruction runs. References held across one that advances
// time must be released when the frame is done with them.
enum class Time : uint8_t {
  kStill,
  kAdvances,
  kRunsCode,  // Other code runs, and may throw after time has advanced.
};

enum class Result : uint8_t {
  kPrimitive,    // Or nothing.
  kPermanent,    // Null, or a reference that outlives the frame anyway.
  kReference,    // Known to be alive as it arrives: read from a strong slot, or handed over.
  kResurrected,  // Possibly read from a weak slot, so nothing else shows that it is alive.
};

enum class Action : uint8_t {
  kNone,
  kConstruct,
  kConstructAny,  // A native method that runs a constructor.
  kCapture,       // Makes a lambda, inside the JDK.
  kAllocate,      // The result is new; `probe` announces it.
  kClone,
  kConstant,
  kPutField,
  kPutStatic,
  kPutElement,
  kPutPrimitive,  // The field may turn out to be volatile.
  kClearReferent,
  kReplace,      // `probe` does the instruction's work.
  kProbeBefore,  // `probe` takes no arguments.
  kProbeAfter,
  kWait,
  kMonitorEnter,
  kMonitorExit,
  kMaybeArraycopy,        // A method handle's call with the signature of System.arraycopy.
  kMaybeInvokeArraycopy,  // Reflection's native call.
  kAllocateMemory,        // Off the heap, for a buffer or a segment.
  kFreeMemory,
  kDrop,      // The call is left out.
  kDeferred,  // A later probe logs it. See tables.h.
  kCompleteTable,
};

struct Effect {
  uint16_t pops = 0;  // Stack words.
  uint8_t pushes = 0;
  Time time = Time::kStill;
  Result result = Result::kPrimitive;
  Action action = Action::kNone;
  Probe probe = Probe::kPublish;
  bool maybe_volatile = false;
  bool is_own_final = false;  // The field.

  // The store's own event mentions these.
  bool StoresOperands() const {
    return action == Action::kPutField || action == Action::kPutStatic ||
           action == Action::kPutElement || action == Action::kCompleteTable;
  }
};

// Classifies the instructions of one class.
class EffectTable {
 public:
  EffectTable(const classfile::ClassFile& file, const ClassFacts& facts, const ClassIndex& index,
              std::string_view unsafe_class);

  // One for each instruction of freshly decoded code.
  std::vector<Effect> Of(const classfile::Code& code);

 private:
  Effect Classify(const classfile::Instruction& instruction);
  Effect OfField(classfile::Opcode op, const classfile::MemberRef& field) const;
  Effect OfCall(classfile::Opcode op, const classfile::MemberRef& method) const;
  Effect OfConstant(uint32_t index) const;
  bool IsLambda(uint32_t call_site) const;
  bool MayInitialize(std::string_view class_name) const;

  const classfile::ClassFile& file_;
  const ClassFacts& facts_;
  const ClassIndex& index_;
  std::string_view unsafe_class_;
  std::vector<std::string_view> bootstrap_owners_;
  struct Cached {
    classfile::Opcode op = classfile::kNop;
    Effect effect;
  };
  std::vector<Cached> by_constant_;  // Two for each, as fields are both read and written.
};

}  // namespace qtrtrace::instrument
