#include "recorder/snapshot/frame_liveness.h"

#include <algorithm>

#include "absl/hash/hash.h"
#include "recorder/hotspot/names.h"
#include "recorder/probes/probes.h"

namespace qtrtrace::agent {
namespace {

size_t Fingerprint(const classfile::MemberRef& method, uint32_t bytecode_length) {
  return absl::HashOf(method.owner, method.name, method.descriptor, bytecode_length);
}

}  // namespace

void CodeStore::Add(const classfile::MemberRef& method, std::string_view code_attribute) {
  const size_t fingerprint = Fingerprint(method, classfile::BytecodeLength(code_attribute));
  const std::lock_guard lock(mutex_);
  by_fingerprint_[fingerprint] = classfile::ControlFlowBytes(code_attribute);
}

std::string CodeStore::Find(const classfile::MemberRef& method, uint32_t bytecode_length) const {
  const std::lock_guard lock(mutex_);
  const auto found = by_fingerprint_.find(Fingerprint(method, bytecode_length));
  return found == by_fingerprint_.end() ? "" : found->second;
}

bool FrameLiveness::Holds(jmethodID method, jlocation location, uint32_t slot) {
  auto found = analyses_.find(method);
  if (found == analyses_.end()) found = analyses_.emplace(method, Analyse(method)).first;
  const Analysis& analysis = found->second;
  if (analysis.liveness == nullptr || slot >= analysis.code.max_locals) return !analysis.is_probe;
  const auto& instructions = analysis.code.instructions;
  const auto at =
      std::ranges::lower_bound(instructions, location, {}, &classfile::Instruction::offset);
  return analysis.liveness->Before(at - instructions.begin()).Has(slot);
}

FrameLiveness::Analysis FrameLiveness::Analyse(jmethodID method) const {
  jlocation first = 0;
  jlocation last = 0;
  if (jvmti_->GetMethodLocation(method, &first, &last) != JVMTI_ERROR_NONE) return {};
  const MethodName name = MethodName::Of(jvmti_, jni_, method);
  Analysis analysis = {.is_probe = name.owner == instrument::kProbeClass};
  const std::string bytes = store_.Find({name.owner, name.name, name.descriptor}, last + 1);
  if (bytes.empty()) return analysis;
  analysis.code = classfile::DecodeControlFlow(bytes);
  try {
    analysis.liveness = std::make_unique<classfile::Liveness>(
        analysis.code, classfile::HandlerCoverage(analysis.code));
  } catch (const classfile::FormatError&) {
    return analysis;  // Its probes took the method past a limit, so all its locals count as held.
  }
  return analysis;
}

}  // namespace qtrtrace::agent
