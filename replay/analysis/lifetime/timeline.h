#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "replay/analysis/common/grouping.h"
#include "replay/analysis/lifetime/live_samples.h"
#include "replay/query/clock.h"

namespace qtrtrace {

// The live heap at evenly spaced moments of the window.
class Timeline final : public ReplayObserver {
 public:
  Timeline(const CommandContext& context, Grouping& grouping, Clock clock, size_t points)
      : definitions_(context.definitions()),
        filter_(context.filter),
        grouping_(grouping),
        clock_(clock),
        points_(points),
        is_cut_(!context.trace().losses().complete),
        starts_late_(definitions_.run->late_by_nanos != 0) {}

  void OnStart(const ReplayState& state) override;
  absl::Status OnDeaths(std::span<const Death> deaths) override;

  // The groups with the highest peaks, and the rest as one.
  absl::Status Write(size_t group_count, TableSink& sink) const;

 private:
  const Definitions& definitions_;
  const Filter& filter_;
  Grouping& grouping_;
  Clock clock_;
  size_t points_;
  bool is_cut_;
  bool starts_late_;
  uint64_t window_end_ = UINT64_MAX;  // An event, if the trace goes on after it.
  std::vector<uint64_t> readings_;
  LiveSamples live_;
  LiveSamples unknown_;  // What may be alive still, although the trace no longer shows it.
};

}  // namespace qtrtrace
