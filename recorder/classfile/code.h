// A method body in a form that can be edited: everything that names a place does so by label.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "absl/container/inlined_vector.h"
#include "recorder/classfile/class_file.h"
#include "recorder/classfile/opcodes.h"

namespace qtrtrace::classfile {

// An index into Code::labels.
using Label = uint32_t;

struct Instruction {
  Opcode op = kNop;
  bool wide = false;
  uint16_t offset = 0;  // Where it stood in the class file that it was decoded from.
  // A local (also of `aload_1` and its like), a constant's index, an immediate, a label, or an
  // index into Code::switches.
  int32_t operand = 0;
  // iinc's increment, multianewarray's dimensions, or the trailing bytes of an invocation.
  int32_t extra = 0;
};

struct Switch {
  std::vector<int32_t> keys;
  std::vector<Label> targets;  // One for each key, then the default.
};

inline constexpr size_t kMaxHandlers = 8192;  // Of one method.

struct Handler {
  Label start = 0;
  Label end = 0;
  Label target = 0;
  uint16_t catch_type = 0;  // 0 catches everything.
};

struct VerificationType {
  enum Kind : uint8_t {
    kTop,
    kInteger,
    kFloat,
    kDouble,
    kLong,
    kNull,
    kUninitializedThis,
    kObject,
    kUninitialized,
  };
  Kind kind = kTop;
  // The class constant of kObject, or the label of kUninitialized's `new`. A parameter whose class
  // has no constant yet is kFirstParameter plus its position, the receiver not counted.
  uint32_t value = 0;
  static constexpr uint32_t kFirstParameter = kMaxU2 + 1;

  int words() const { return kind == kLong || kind == kDouble ? 2 : 1; }
  bool is_uninitialized() const { return kind == kUninitializedThis || kind == kUninitialized; }
  bool operator==(const VerificationType&) const = default;
};
// As in the class file, a long or a double is one element.
using VerificationTypes = absl::InlinedVector<VerificationType, 8>;

struct Frame {
  Label label = 0;
  VerificationTypes locals;
  VerificationTypes stack;

  bool HasUninitialized() const {
    return std::ranges::any_of(locals, &VerificationType::is_uninitialized) ||
           std::ranges::any_of(stack, &VerificationType::is_uninitialized);
  }

  // Calls `visit` with the label of the `new` of each uninitialised object, which it may change.
  template <typename Visit>
  void ForEachAllocation(Visit visit) {
    for (VerificationTypes* types : {&locals, &stack}) {
      for (VerificationType& type : *types) {
        if (type.kind == VerificationType::kUninitialized) visit(type.value);
      }
    }
  }
};

struct LineNumber {
  Label start = 0;
  uint16_t line = 0;
};

struct LocalVariable {
  Label start = 0;
  Label end = 0;
  std::string_view name_type_and_slot;
};

// One of the Code attribute's own attributes.
struct CodeTable {
  enum Kind : uint8_t { kFrames, kLines, kVariables, kOpaque };
  Kind kind = kOpaque;
  Attribute attribute;
  std::vector<LineNumber> lines;
  std::vector<LocalVariable> variables;
};

struct Code {
  uint32_t max_stack = 0;
  uint32_t max_locals = 0;
  std::vector<Instruction> instructions;
  // The index of the instruction that each label stands before. After decoding, label i is
  // instruction i, and one more label marks the end.
  std::vector<uint32_t> labels;
  std::vector<Switch> switches;
  std::vector<Handler> handlers;
  Frame entry_frame;
  std::vector<Frame> frames;  // In the order of their instructions.
  std::vector<CodeTable> tables;

  Label AddLabel(uint32_t instruction) {
    labels.push_back(instruction);
    return labels.size() - 1;
  }

  // Calls `visit` with each label that the instruction may jump to.
  template <typename Visit>
  void ForEachTarget(const Instruction& instruction, Visit visit) const {
    if (IsBranch(instruction.op)) {
      visit(static_cast<Label>(instruction.operand));
    } else if (IsSwitch(instruction.op)) {
      for (const Label target : switches[instruction.operand].targets) visit(target);
    }
  }
};

// Both throw FormatError. Code that is encoded as it was decoded gives the same bytes.
Code DecodeCode(const ClassFile& file, const Member& method, std::string_view attribute);
std::string EncodeCode(Code code, ClassFile& file, const Member& method);

// Decodes the instructions and handlers alone, which takes no constant pool.
Code DecodeControlFlow(std::string_view attribute);

// Makes edited code like freshly decoded code: label i is instruction i.
void RenumberLabels(Code& code);

// The source line of each instruction of freshly decoded code, or 0.
std::vector<uint16_t> LinesByInstruction(const Code& code);
// The entries of all its tables, mended so that no two start at one instruction. Only then does an
// instruction keep its line when others are put before it.
std::vector<LineNumber> DistinctLineStarts(const Code& code);

// Whether each instruction of freshly decoded code is the target of a jump or of a handler.
std::vector<bool> FindTargets(const Code& code);

// The value that an instruction pushes, if it has an int of up to 16 bits in it.
std::optional<int32_t> ImmediateInt(const Instruction& instruction);

struct NamedLocal {
  uint16_t start = 0;  // In bytes of code.
  uint16_t length = 0;
  uint16_t slot = 0;
  std::string name;
};
// The references that a Code attribute's LocalVariableTable names. Throws FormatError.
std::vector<NamedLocal> NamedReferences(const ClassFile& file, std::string_view attribute);

// The length of the bytecode in a Code attribute, and the part that DecodeControlFlow reads.
uint32_t BytecodeLength(std::string_view attribute);
std::string_view ControlFlowBytes(std::string_view attribute);

}  // namespace qtrtrace::classfile
