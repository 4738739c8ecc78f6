#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "qtrtrace/command.h"
#include "qtrtrace/profile.h"
#include "replay/analysis/calls/allocating_frames.h"
#include "replay/analysis/calls/context_tree.h"
#include "replay/analysis/common/pair_numbering.h"

namespace qtrtrace {

// Sums allocations by call stack, or by site alone in a trace without calls.
class Profiler final : public ReplayObserver {
 public:
  // The live figures are of the moment just after the event at `position`.
  Profiler(const CommandContext& context, uint64_t position);

  // Null without calls. Otherwise it must observe the replay too.
  AllocatingFrames* frames() { return frames_ ? &*frames_ : nullptr; }

  absl::Status OnDeaths(std::span<const Death> deaths) override;

  AllocationProfile Finish(TableSink& notes) &&;

 private:
  const Filter& filter_;
  uint64_t position_;
  ContextTree contexts_;
  std::optional<AllocatingFrames> frames_;
  PairNumbering<uint32_t> numbers_;  // Of the samples: a site and a context.
  AllocationProfile profile_;
};

}  // namespace qtrtrace
