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
  Grouping grouping(context, context.Text("by"));
  Timeline timeline(context, grouping, clock, points);
  QTR_RETURN_IF_ERROR(context.Replay(timeline).status());
  return timeline.Write(GroupLimit(context), context.sink);
}

const CommandRegistration kTimelineCommand({
    .name = "timeline",
    .summary = "Live objects and bytes over time",
    .description = "A row for each group and point in time. The groups with the highest peaks are "
                   "given one by one, and the rest as `(other)`. In a cut trace, the `unknown` "
                   "columns count what may be alive as well. With a window, `offset` is the time "
                   "since it opened.",
    .options = {ByOption("What to tell apart", {"all", "type", "site", "line", "package"}),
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
  const Window& window = filter_.window();
  const auto [begin, end] = window.Bounds(state.end());
  if (end.event != state.end().event) window_end_ = end.event;
  const uint64_t first = begin.event == 0 ? 0 : std::min(clock_.Read(begin), clock_.Read(end));
  readings_ = EvenlySpaced(first, clock_.Read(end), points_);
  readings_.erase(std::unique(readings_.begin(), readings_.end()), readings_.end());
  std::vector<uint64_t> moments;
  for (const uint64_t reading : readings_) {
    moments.push_back(
        std::clamp(clock_.CounterAt(reading), begin.*clock_.counter(), end.*clock_.counter()));
  }
  moments.back() = end.*clock_.counter();
  live_ = unknown_ = LiveSamples(std::move(moments));
}

absl::Status Timeline::OnDeaths(std::span<const Death> deaths) {
  for (const Death& death : deaths) {
    if (!filter_.Has(death.object)) continue;
    const Object& object = death.object;
    const uint32_t group = grouping_.Of(object);
    const bool lasts = death.lasts || death.at.event >= window_end_;
    const uint64_t end = lasts ? UINT64_MAX : death.at.*clock_.counter();
    // Announcing a large heap takes events and time, but the heap does not grow meanwhile.
    const bool is_there = starts_late_ && IsInitial(definitions_, object);
    live_.Add(group, is_there ? 0 : object.birth.*clock_.counter(), end, object.size);
    if (death.fate == Fate::kUnknown) unknown_.Add(group, end, UINT64_MAX, object.size);
  }
  return absl::OkStatus();
}

absl::Status Timeline::Write(size_t group_count, TableSink& sink) const {
  std::vector<std::optional<uint64_t>> peaks(grouping_.size());
  for (uint32_t group = 0; group < grouping_.size(); ++group) {
    const std::vector<Amount> live = live_.Of(group);
    if (!live.empty()) {
      peaks[group] = std::ranges::max(live, {}, &Amount::bytes).bytes;
    } else if (!unknown_.Of(group).empty()) {
      peaks[group] = 0;
    }
  }
  const std::vector<uint32_t> order = Rank(
      peaks.size(), [&](uint32_t group) { return *peaks[group]; },
      [&](uint32_t group) { return peaks[group].has_value(); });

  std::vector<Column> columns = {Vital(IntegerColumn("position", clock_.unit())),
                                 CountColumn("live_objects"), Vital(BytesColumn("live_bytes"))};
  if (is_cut_) {
    columns.insert(columns.end(), {CountColumn("unknown_objects"), BytesColumn("unknown_bytes")});
  }
  // Late in a long run, a short window's positions all read the same.
  const bool has_offsets = !filter_.window().is_whole();
  if (has_offsets) columns.push_back(Vital(IntegerColumn("offset", clock_.unit())));
  TableBuilder table(grouping_.Schema(std::move(columns)), sink);
  const auto sum = [&](const LiveSamples& samples, std::span<const uint32_t> groups) {
    std::vector<Amount> total(readings_.size());
    for (const uint32_t group : groups) {
      for (size_t i = 0; const Amount& amount : samples.Of(group)) total[i++] += amount;
    }
    return total;
  };
  const auto write = [&](uint32_t name, std::span<const uint32_t> groups) {
    const std::vector<Amount> live = sum(live_, groups);
    const std::vector<Amount> unknown = sum(unknown_, groups);
    for (size_t i = 0; i < readings_.size(); ++i) {
      grouping_.AddNames(name, table);
      for (const uint64_t figure : {readings_[i], live[i].objects, live[i].bytes})
        table.Add(figure);
      if (is_cut_) {
        table.Add(unknown[i].objects);
        table.Add(unknown[i].bytes);
      }
      has_offsets ? table.AddRow(readings_[i] - readings_.front()) : table.EndRow();
    }
  };
  const size_t shown = std::min(group_count, order.size());
  for (const uint32_t& group : std::span(order).first(shown)) write(group, {&group, 1});
  if (shown < order.size()) write(kNoIndex, std::span(order).subspan(shown));
  return table.Finish();
}

}  // namespace qtrtrace
