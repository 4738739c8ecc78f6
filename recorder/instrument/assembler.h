// Appends instructions and probe calls to a method body.
#pragma once

#include <array>
#include <cstdint>
#include <initializer_list>

#include "recorder/classfile/code.h"
#include "recorder/classfile/local_set.h"
#include "recorder/probes/probes.h"

namespace qtrtrace::instrument {

// The constants that one class needs to call probes, each added when first needed.
class ProbeConstants {
 public:
  explicit ProbeConstants(classfile::ConstantPool& pool) : pool_(pool) {}

  classfile::ConstantPool& pool() { return pool_; }
  uint16_t Method(Probe probe);
  classfile::VerificationType Type(std::string_view class_name);
  classfile::VerificationType ObjectType();

  // Takes back what a failed attempt at a method has added.
  void Truncate(size_t pool_size);

 private:
  classfile::ConstantPool& pool_;
  std::array<uint16_t, kProbeCount> methods_ = {};
  classfile::VerificationType object_type_;
};

class Assembler {
 public:
  Assembler(classfile::Code& code, ProbeConstants& constants)
      : code_(code), constants_(constants) {}

  uint32_t position() const { return code_.instructions.size(); }
  classfile::Label Here() { return code_.AddLabel(position()); }
  void Bind(classfile::Label label) { code_.labels[label] = position(); }

  void Emit(const classfile::Instruction& instruction) {
    code_.instructions.push_back(instruction);
  }
  void Emit(std::initializer_list<classfile::Opcode> ops);
  void Jump(classfile::Opcode op, classfile::Label target);
  void PushInt(uint32_t value);
  void PushConstant(uint16_t index);
  // `op` is the general form of a load or a store, such as kAload.
  void Local(classfile::Opcode op, uint32_t local);
  void CastToObject();  // See stretches.h.

  void Call(Probe probe);
  void Call(Probe probe, uint32_t last_argument);
  void Release(const classfile::LocalSet& locals);
  void Clear(const classfile::LocalSet& locals);

 private:
  classfile::Code& code_;
  ProbeConstants& constants_;
};

}  // namespace qtrtrace::instrument
