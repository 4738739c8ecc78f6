#include "replay/analysis/lifetime/timeline.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "qtrtrace/status_macros.h"
#include "replay/analysis/common/amounts.h"
#include "replay/query/options.h"
#include "replay/table/columns.h"

namespace qtrtrace {
namespace {

constexpr int64_t kMaxTimelinePoints = 10'000;

absl::Status RunTimeline(CommandContext& context) {
  const int64_t points = context.Integer("points");
  if (points < 2 || points > kMaxTimelinePoints) {
    return absl::InvalidArgumentError(
        absl::StrCat("--points must be from 2 to ", kMaxTimelinePoints));
  }
  QTR_ASSIGN_OR_RETURN(const Clock clock, Clock::Of(context));
  const Grouping grouping(context.definitions(), context.Text("by"));
  Timeline timeline(context.filter, grouping, clock, points);
  QTR_RETURN_IF_ERROR(context.Replay(timeline).status());
  return timeline.Write(GroupLimit(context), context.sink);
}

const CommandRegistration kTimelineCommand({
    .name = "timeline",
    .summary = "Live objects and bytes over time",
    .description = "A row for each group and point in time. The groups with the highest peaks are "
                   "given one by one, and the rest as `(other)`.",
    .options = {ByOption("What to tell apart", {"all", "type", "site", "package"}),
                GroupLimitOption(),
                Clock::option(),
                {.name = "points",
                 .type = OptionType::kInteger,
                 .help = "How many evenly spaced moments to give",
                 .default_value = int64_t{51}}},
    .filters = kObjectFilters,
    .run = RunTimeline,
});

}  // namespace

void Timeline::OnStart(const ReplayState& state) {
  clock_.Start(state);
  const Moment end = state.end();
  readings_ = EvenlySpaced(0, clock_.Read(end), points_);
  readings_.erase(std::unique(readings_.begin(), readings_.end()), readings_.end());
  std::vector<uint64_t> moments;
  for (const uint64_t reading : readings_) {
    moments.push_back(std::min(clock_.CounterAt(reading), end.*clock_.counter()));
  }
  moments.back() = end.*clock_.counter();
  samples_ = LiveSamples(clock_.counter(), std::move(moments), grouping_.size());
}

absl::Status Timeline::OnDeaths(std::span<const Death> deaths) {
  for (const Death& death : deaths) {
    if (!filter_.Has(death.object)) continue;
    samples_.Add(grouping_.Of(death.object.site), death);
  }
  return absl::OkStatus();
}

absl::Status Timeline::Write(size_t group_count, TableSink& sink) const {
  std::vector<std::optional<uint64_t>> peaks(grouping_.size());
  for (uint32_t group = 0; group < grouping_.size(); ++group) {
    const std::vector<Amount> live = samples_.Of(group);
    if (!live.empty()) peaks[group] = std::ranges::max(live, {}, &Amount::bytes).bytes;
  }
  const std::vector<uint32_t> order = Rank(
      peaks.size(), [&](uint32_t group) { return *peaks[group]; },
      [&](uint32_t group) { return peaks[group].has_value(); });

  TableBuilder table(grouping_.Schema({IntegerColumn("position", clock_.unit()),
                                       CountColumn("live_objects"), BytesColumn("live_bytes")}),
                     sink);
  const auto write = [&](uint32_t group, const std::vector<Amount>& live) {
    for (size_t i = 0; i < live.size(); ++i) {
      grouping_.AddNames(group, table);
      table.AddRow(readings_[i], live[i].objects, live[i].bytes);
    }
  };
  std::vector<Amount> others;
  for (size_t rank = 0; rank < order.size(); ++rank) {
    const std::vector<Amount> live = samples_.Of(order[rank]);
    if (rank < group_count) {
      write(order[rank], live);
      continue;
    }
    others.resize(live.size());
    for (size_t i = 0; i < live.size(); ++i) others[i] += live[i];
  }
  write(kNoIndex, others);
  return table.Finish();
}

}  // namespace qtrtrace
