#include "recorder/classfile/flow/liveness.h"

#include <algorithm>

namespace qtrtrace::classfile {

HandlerCoverage::HandlerCoverage(const Code& code) : regions_(1) {
  constexpr size_t kMaxStored = size_t{1} << 21;
  if (code.handlers.empty()) return;
  if (code.handlers.size() > kMaxHandlers) {
    throw FormatError("a method has more than 8,192 handlers");
  }
  std::vector<bool> is_boundary(code.instructions.size() + 1);
  for (const Handler& handler : code.handlers) {
    is_boundary[handler.start] = is_boundary[handler.end] = true;
  }
  uint32_t region = 0;
  size_t stored = 0;
  for (uint32_t i = 0; i < code.instructions.size(); ++i) {
    if (is_boundary[i]) {
      std::vector<Handler> covering;
      for (const Handler& handler : code.handlers) {
        if (i < handler.start || i >= handler.end) continue;
        covering.push_back(handler);
        if (handler.catch_type == 0) break;
      }
      if ((stored += covering.size()) > kMaxStored)
        throw FormatError("a method's handlers nest too deeply");
      region = covering.empty() ? 0 : regions_.size();
      if (region != 0) regions_.push_back(std::move(covering));
    }
    region_of_.push_back(region);
  }
}

Liveness::Liveness(const Code& code, const HandlerCoverage& coverage)
    : before_(code.instructions.size() + 1) {
  // In words of 64 locals: for a set at each instruction, and for all unions.
  constexpr size_t kMaxWords = size_t{1} << 21;
  constexpr size_t kMaxWork = size_t{1} << 27;
  size_t words = 1;
  for (const Instruction& instruction : code.instructions) {
    if (IsLoad(instruction.op) || IsStore(instruction.op)) {
      words = std::max<size_t>(words, instruction.operand / 64 + 1);
    }
  }
  if (words * code.instructions.size() > kMaxWords) {
    throw FormatError("a method has too many locals for its length");
  }
  size_t work = 0;
  bool jumps_back = false;
  for (bool changed = true; changed; changed &= jumps_back) {
    changed = false;
    for (uint32_t i = code.instructions.size(); i-- > 0;) {
      const Instruction& instruction = code.instructions[i];
      if ((work += words) > kMaxWork) throw FormatError("a method's control flow is too tangled");
      LocalSet live;
      const auto flow_to = [&](Label target) {
        work += words;
        live |= before_[target];
        jumps_back |= target <= i;
      };
      if (FallsThrough(instruction.op)) live = before_[i + 1];
      code.ForEachTarget(instruction, flow_to);
      if (IsStore(instruction.op)) live.Remove(instruction.operand);
      if (IsAload(instruction.op)) live.Add(instruction.operand);
      for (const Handler& handler : coverage.At(i)) flow_to(handler.target);
      if (live != before_[i]) {
        before_[i] = std::move(live);
        changed = true;
      }
    }
  }
}

}  // namespace qtrtrace::classfile
