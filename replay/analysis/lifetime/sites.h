#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "qtrtrace/command.h"
#include "qtrtrace/life_order.h"
#include "replay/analysis/calls/allocating_frames.h"
#include "replay/analysis/common/amounts.h"
#include "replay/analysis/common/grouping.h"
#include "replay/analysis/common/pair_numbering.h"
#include "replay/analysis/lifetime/histogram.h"
#include "replay/engine/graph/growing_array.h"
#include "replay/query/clock.h"
#include "replay/query/options.h"

namespace qtrtrace {

// How much each group of sites allocates and how long that lives: `sites` and `types`.
class Demographics final : public ReplayObserver {
 public:
  struct Options {
    Clock clock;
    AllocatingFrames* frames = nullptr;  // If the trace has calls; it must observe the replay too.
    bool by_caller = false;  // Splits a library's sites by the nearest application method.
  };

  Demographics(const CommandContext& context, Grouping& grouping, Options options);

  void OnStart(const ReplayState& state) override { options_.clock.Start(state); }
  absl::Status OnBirths(std::span<const Object> births) override;
  absl::Status OnDeaths(std::span<const Death> deaths) override;
  absl::Status OnWatermark(const Moment& moment) override;

  absl::Status Write(RowLimit limit, TableSink& sink) const;

 private:
  struct Row {
    Amount allocated;
    uint64_t live_bytes = 0;
    uint64_t peak_live_bytes = 0;
    uint64_t survivors = 0;
    uint64_t unknown = 0;
    uint64_t escaped = 0;
    SharedLine line;
    LogHistogram lifetimes;
  };
  struct Change {
    uint32_t row;
    uint64_t size;
  };

  bool Includes(const Object& object) const {
    return filter_.Has(object) && !IsInitial(definitions_, object);
  }
  uint32_t RowOf(const Object& object);

  const Definitions& definitions_;
  const Filter& filter_;
  Grouping& grouping_;
  Options options_;
  bool is_cut_;
  PairNumbering<uint32_t> keys_;  // Of the rows: a group and a caller.
  std::vector<Row> rows_;
  GrowingArray<uint32_t> object_rows_;  // kNoIndex for what is left out.
  LifeOrder<Change> changes_;
};

}  // namespace qtrtrace
