#include "recorder/instrument/stretches.h"

#include <numeric>

namespace qtrtrace::instrument {

using namespace classfile;  // NOLINT(google-build-using-namespace): opcodes.

std::vector<uint32_t> FindStretches(const MethodBody& body) {
  LocalSet stored = body.ReferenceArguments();
  if (body.has_receiver()) stored.Add(0);
  LocalSet reused;
  for (const Instruction& each : body.code.instructions) {
    if (IsAstore(each.op)) (stored.Has(each.operand) ? reused : stored).Add(each.operand);
  }
  if (reused.empty()) return {};

  std::vector<uint32_t> starts(body.size() + 1);
  for (uint32_t i = 0; i < body.size(); ++i) {
    const Instruction& instruction = body.code.instructions[i];
    if (IsAstore(instruction.op) && reused.Has(instruction.operand)) starts[i + 1] = 1;
    body.code.ForEachTarget(instruction, [&](Label target) { starts[target] = 1; });
  }
  for (const Handler& handler : body.code.handlers) starts[handler.target] = 1;
  std::partial_sum(starts.begin(), starts.end(), starts.begin());
  return starts;
}

}  // namespace qtrtrace::instrument
