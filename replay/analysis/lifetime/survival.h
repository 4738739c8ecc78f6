#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "qtrtrace/command.h"
#include "replay/analysis/common/amounts.h"
#include "replay/analysis/common/grouping.h"
#include "replay/query/clock.h"

namespace qtrtrace {

// Lifetimes in powers of two: how much dies at each age, and what share is left.
class Survival final : public ReplayObserver {
 public:
  Survival(const CommandContext& context, Grouping& grouping, Clock clock);

  void OnStart(const ReplayState& state) override { clock_.Start(state); }
  absl::Status OnDeaths(std::span<const Death> deaths) override;

  // The groups that allocate most.
  absl::Status Write(size_t group_count, TableSink& sink) const;

 private:
  struct Curve {
    Amount born;
    std::vector<Amount> died;     // By std::bit_width of the lifetime.
    std::vector<Amount> unknown;  // The same, of the part of it that the trace shows.
  };

  const Definitions& definitions_;
  const Filter& filter_;
  Grouping& grouping_;
  Clock clock_;
  bool is_cut_;
  std::vector<Curve> curves_;
};

}  // namespace qtrtrace
