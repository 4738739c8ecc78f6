#include "recorder/instrument/assembler.h"

#include <utility>

namespace qtrtrace::instrument {

using namespace classfile;  // NOLINT(google-build-using-namespace): opcodes.

uint16_t ProbeConstants::Method(Probe probe) {
  const auto index = static_cast<size_t>(probe);
  if (methods_[index] == 0) {
    methods_[index] =
        pool_.AddMethod({kProbeClass, kProbeMethods[index].name, kProbeMethods[index].descriptor});
  }
  return methods_[index];
}

VerificationType ProbeConstants::Type(std::string_view class_name) {
  return {VerificationType::kObject, pool_.AddClass(class_name)};
}

VerificationType ProbeConstants::ObjectType() {
  if (object_type_.value == 0) object_type_ = Type("java/lang/Object");
  return object_type_;
}

void ProbeConstants::Truncate(size_t pool_size) {
  pool_.Truncate(pool_size);
  methods_ = {};
  object_type_ = {};
}

void Assembler::Emit(std::initializer_list<Opcode> ops) {
  for (const Opcode op : ops) Emit(Instruction{.op = op});
}

void Assembler::Jump(Opcode op, Label target) {
  Emit({.op = op, .operand = static_cast<int32_t>(target)});
}

void Assembler::PushInt(uint32_t value) {
  if (value > INT16_MAX) {
    PushConstant(constants_.pool().AddInteger(static_cast<int32_t>(value)));
  } else if (value <= kIconst5 - kIconst0) {
    Emit({static_cast<Opcode>(kIconst0 + value)});
  } else {
    Emit({.op = kSipush, .operand = static_cast<int32_t>(value)});
  }
}

void Assembler::PushConstant(uint16_t index) {
  Emit({.op = index > UINT8_MAX ? kLdcW : kLdc, .operand = index});
}

void Assembler::Local(Opcode op, uint32_t local) {
  constexpr uint32_t kShortForms = 4;
  if (local < kShortForms) {
    const int first = IsLoad(op) ? kIload0 + (op - kIload) * kShortForms
                                 : kIstore0 + (op - kIstore) * kShortForms;
    op = static_cast<Opcode>(first + local);
  }
  Emit({.op = op, .wide = local > UINT8_MAX, .operand = static_cast<int32_t>(local)});
}

void Assembler::CastToObject() {
  Emit({.op = kCheckcast, .operand = static_cast<int32_t>(constants_.ObjectType().value)});
}

void Assembler::Call(Probe probe) {
  Emit({.op = kInvokestatic, .operand = constants_.Method(probe)});
}

void Assembler::Call(Probe probe, uint32_t last_argument) {
  PushInt(last_argument);
  Call(probe);
}

void Assembler::Release(const LocalSet& locals) {
  constexpr Probe kByCount[] = {Probe::kRelease1, Probe::kRelease2, Probe::kRelease3,
                                Probe::kRelease4};
  size_t loaded = 0;
  const auto flush = [&] { Call(kByCount[std::exchange(loaded, 0) - 1]); };
  locals.ForEach([&](uint32_t local) {
    Local(kAload, local);
    if (++loaded == std::size(kByCount)) flush();
  });
  if (loaded > 0) flush();
}

void Assembler::Clear(const LocalSet& locals) {
  locals.ForEach([this](uint32_t local) {
    Emit({kAconstNull});
    Local(kAstore, local);
  });
}

}  // namespace qtrtrace::instrument
