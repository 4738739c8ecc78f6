#pragma once

#include <cstdint>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "qtrtrace/command.h"
#include "qtrtrace/life_order.h"
#include "replay/analysis/common/amounts.h"
#include "replay/analysis/common/grouping.h"
#include "replay/analysis/leaks/growth.h"
#include "replay/query/options.h"

namespace qtrtrace {

// Finds the sites whose live bytes keep growing, and who holds them. growth.h has the rule.
class LeakFinder final : public ReplayObserver {
 public:
  static constexpr int64_t kDefaultMinGrowth = 64 << 10;

  // The filter's time range is the stretch of the run to judge, not a limit on births.
  static absl::StatusOr<LeakFinder> Create(CommandContext& context, Grouping& sites,
                                           uint64_t min_growth);

  // The replay must stop here.
  uint64_t stop() const { return stop_; }

  absl::Status OnBirths(std::span<const Object> births) override;
  absl::Status OnDeaths(std::span<const Death> deaths) override;
  absl::Status OnWatermark(const Moment& moment) override;
  // Takes the heap, so this must be the last observer.
  absl::Status OnHeap(HeapGraph& heap) override;

  absl::Status Write(RowLimit limit, TableSink& sink) const;

 private:
  struct Suspect {
    uint32_t group = 0;
    uint64_t since = 0;  // On the bytes clock.
    uint64_t growth = 0;
    Amount live;
    ObjectId example = 0;
    std::string path;
  };

  struct Change {
    uint32_t group;
    uint64_t size;
  };
  struct Level {
    uint64_t live = 0;
    uint64_t low = 0;  // In the current window.
  };

  LeakFinder(const CommandContext& context, Grouping& sites, uint64_t min_growth)
      : context_(context), sites_(sites), min_growth_(min_growth), levels_(sites.size()) {}

  bool Includes(const Object& object) const {
    return context_.filter.HasSite(object.site) && context_.filter.HasThread(object.thread);
  }
  void StartWindowsUpTo(uint64_t event);
  std::vector<Suspect> FindGrowingSites() const;
  void Explain(std::vector<Suspect>& suspects) const;

  const CommandContext& context_;
  Grouping& sites_;
  uint64_t min_growth_;
  std::vector<uint64_t> window_starts_;  // On the bytes clock.
  uint64_t stop_ = 0;
  bool allocates_only_at_first_ = false;
  LifeOrder<Change> changes_;
  std::vector<uint64_t> start_events_;  // Of the windows that the births have reached.
  size_t windows_started_ = 0;          // As of the last watermark.
  std::vector<Level> levels_;
  std::map<uint32_t, WindowLows> lows_;  // By group, if not all 0.
  HeapGraph heap_;
};

}  // namespace qtrtrace
