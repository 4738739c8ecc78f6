#include "recorder/snapshot/frame_liveness.h"

#include <algorithm>

#include "libtrace/support/java_names.h"
#include "recorder/hotspot/names.h"
#include "recorder/probes/probes.h"

namespace qtrtrace::agent {

const FrameLiveness::Analysis& FrameLiveness::AnalysisOf(jmethodID method) {
  auto found = analyses_.find(method);
  if (found == analyses_.end()) found = analyses_.emplace(method, Analyse(method)).first;
  return found->second;
}

std::string FrameLiveness::NameOf(jmethodID method, jlocation location, uint32_t slot) {
  const Analysis& analysis = AnalysisOf(method);
  if (analysis.stored == nullptr) return "";
  for (const classfile::NamedLocal& local : analysis.stored->locals) {
    if (local.slot == slot && local.start <= location && location < local.start + local.length)
      return CleanUtf8(local.name);
  }
  return "";
}

bool FrameLiveness::Holds(jmethodID method, jlocation location, uint32_t slot) {
  const Analysis& analysis = AnalysisOf(method);
  if (analysis.liveness == nullptr || slot >= analysis.code.max_locals) return !analysis.is_probe;
  const auto& instructions = analysis.code.instructions;
  const auto at =
      std::ranges::lower_bound(instructions, location, {}, &classfile::Instruction::offset);
  return analysis.liveness->Before(at - instructions.begin()).Has(slot);
}

FrameLiveness::Analysis FrameLiveness::Analyse(jmethodID method) const {
  Analysis analysis = {
      .is_probe = MethodName::Of(jvmti_, jni_, method).owner == instrument::kProbeClass,
      .stored = store_.Find(jvmti_, jni_, method)};
  if (analysis.stored == nullptr) return analysis;
  analysis.code = classfile::DecodeControlFlow(analysis.stored->control_flow);
  try {
    analysis.liveness = std::make_unique<classfile::Liveness>(
        analysis.code, classfile::HandlerCoverage(analysis.code));
  } catch (const classfile::FormatError&) {
    return analysis;  // Its probes took the method past a limit, so all its locals count as held.
  }
  return analysis;
}

}  // namespace qtrtrace::agent
