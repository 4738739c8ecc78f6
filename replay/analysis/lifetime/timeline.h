#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "replay/analysis/common/grouping.h"
#include "replay/analysis/lifetime/live_samples.h"
#include "replay/query/clock.h"

namespace qtrtrace {

// The live heap at evenly spaced moments.
class Timeline final : public ReplayObserver {
 public:
  Timeline(const CommandContext& context, Grouping& grouping, Clock clock, size_t points)
      : filter_(context.filter),
        grouping_(grouping),
        clock_(clock),
        points_(points),
        is_cut_(!context.trace().losses().complete) {}

  void OnStart(const ReplayState& state) override;
  absl::Status OnDeaths(std::span<const Death> deaths) override;

  // The groups with the highest peaks, and the rest as one.
  absl::Status Write(size_t group_count, TableSink& sink) const;

 private:
  const Filter& filter_;
  Grouping& grouping_;
  Clock clock_;
  size_t points_;
  bool is_cut_;
  std::vector<uint64_t> readings_;
  LiveSamples live_;
  LiveSamples unknown_;  // What may be alive still, although the trace no longer shows it.
};

}  // namespace qtrtrace
