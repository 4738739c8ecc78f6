#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "qtrtrace/command.h"
#include "qtrtrace/telemetry.h"

namespace qtrtrace::telemetry {

// As `execution` and `new_tlab`, in the order of SampleKind.
std::vector<std::string> SampleKindNames();

using KindSet = std::array<bool, kSampleKindCount>;

// Those that the context's `kind` option names; all if it is not given.
KindSet ChosenKinds(const CommandContext& context);
// Drops the log's other samples.
void KeepSamples(const KindSet& chosen, const std::vector<std::string>& thread_globs, Log& log);

// Finds and spells the frames of a log's stacks. The log must outlive it.
class StackIndex {
 public:
  explicit StackIndex(const Log& log);

  // Innermost first.
  std::span<const uint32_t> Frames(uint32_t stack) const {
    if (stack == kNoIndex) return {};
    return std::span(log_.stack_frames).subspan(ends_[stack], log_.stacks[stack].depth);
  }
  const std::string& Method(uint32_t frame) const { return methods_[log_.frames[frame].method]; }

  std::string Text(uint32_t stack) const;

 private:
  const Log& log_;
  std::vector<size_t> ends_ = {0};
  std::vector<std::string> methods_;
  std::vector<std::string> frames_;
};

}  // namespace qtrtrace::telemetry
