#include "recorder/snapshot/frame_liveness.h"

#include <algorithm>

#include "absl/hash/hash.h"
#include "recorder/hotspot/names.h"
#include "recorder/probes/probes.h"

namespace qtrtrace::agent {
namespace {

// Hidden classes share their names, but are never redefined, which would renumber constants.
size_t Fingerprint(const CodeStore::Owner& owner, const classfile::MemberRef& method, std::string_view bytecode) {
  return owner.is_hidden ? absl::HashOf(method.name, method.descriptor, bytecode)
                         : absl::HashOf(owner.loader, method.owner, method.name, method.descriptor, bytecode.size());
}

}  // namespace

void CodeStore::Add(const Owner& owner, const classfile::MemberRef& method, std::string_view code_attribute) {
  constexpr size_t kBytecodeStart = 8;
  const size_t fingerprint = Fingerprint(owner, method, code_attribute.substr(kBytecodeStart, classfile::BytecodeLength(code_attribute)));
  const std::lock_guard lock(mutex_);
  by_fingerprint_[fingerprint] = classfile::ControlFlowBytes(code_attribute);
}

std::string CodeStore::Find(const Owner& owner, const classfile::MemberRef& method, std::string_view bytecode) const {
  const std::lock_guard lock(mutex_);
  const auto found = by_fingerprint_.find(Fingerprint(owner, method, bytecode));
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
  JvmtiArray<unsigned char> bytecode(jvmti_);
  if (jvmti_->GetBytecodes(method, &bytecode.size, &bytecode.data) != JVMTI_ERROR_NONE) return {};
  jclass type = nullptr;
  Check(jvmti_->GetMethodDeclaringClass(method, &type), "GetMethodDeclaringClass");
  const Local scope(jni_, type);
  const MethodName name = MethodName::Of(jvmti_, jni_, method);
  Analysis analysis = {.is_probe = name.owner == instrument::kProbeClass};
  const std::string bytes = store_.Find({LoaderOf(jvmti_, jni_, type), ClassName::Of(jvmti_, type).is_hidden}, {name.owner, name.name, name.descriptor}, {reinterpret_cast<const char*>(bytecode.data), static_cast<size_t>(bytecode.size)});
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
