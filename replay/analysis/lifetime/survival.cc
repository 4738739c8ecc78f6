#include "replay/analysis/lifetime/survival.h"

#include <algorithm>
#include <bit>

#include "qtrtrace/status_macros.h"
#include "replay/query/options.h"
#include "replay/table/columns.h"

namespace qtrtrace {
namespace {

// Nothing is allocated in less than 16 bytes, so finer ages would only give empty rows.
constexpr size_t kFirstByteAgeWidth = 4;

absl::Status RunSurvival(CommandContext& context) {
  QTR_ASSIGN_OR_RETURN(const Clock clock, Clock::Of(context));
  Grouping grouping(context, context.Text("by"));
  Survival survival(context, grouping, clock);
  QTR_RETURN_IF_ERROR(context.Replay(survival).status());
  return survival.Write(GroupLimit(context), context.sink);
}

const CommandRegistration kSurvivalCommand({
    .name = "survival",
    .summary = "Lifetime histograms and survival curves",
    .description = "A row for each power of two. `objects` and `bytes` died before `age`, but not "
                   "before the previous row's. The surviving shares reached `age` or outlived the "
                   "trace or the window. Objects that are older than the trace are left out.",
    .options = {ByOption("What to give a curve for", {"all", "type", "site", "line", "package"}),
                GroupLimitOption(), Clock::option()},
    .filters = kObjectFilters,
    .run = RunSurvival,
});

}  // namespace

Survival::Survival(const CommandContext& context, Grouping& grouping, Clock clock)
    : definitions_(context.definitions()),
      filter_(context.filter),
      grouping_(grouping),
      clock_(clock),
      is_cut_(!context.trace().losses().complete) {}

absl::Status Survival::OnDeaths(std::span<const Death> deaths) {
  for (const Death& death : deaths) {
    const Object& object = death.object;
    if (!filter_.Has(object) || IsInitial(definitions_, object)) continue;
    Curve& curve = grouping_.RowOf(object, curves_);
    curve.born.Add(object.size);
    const auto [end, fate] = filter_.window().EndOf(death);
    if (fate == Fate::kOutlived) continue;
    const size_t width = std::bit_width(clock_.Age(object, end));
    if (width >= curve.died.size()) {
      curve.died.resize(width + 1);
      curve.unknown.resize(width + 1);
    }
    (fate == Fate::kDied ? curve.died : curve.unknown)[width].Add(object.size);
  }
  return absl::OkStatus();
}

absl::Status Survival::Write(size_t group_count, TableSink& sink) const {
  std::vector<uint32_t> order = Rank(
      curves_.size(), [&](uint32_t group) { return curves_[group].born.bytes; },
      [&](uint32_t group) { return curves_[group].born.objects != 0; });
  order.resize(std::min(order.size(), group_count));
  const size_t first_width = clock_.unit() == Unit::kBytes ? kFirstByteAgeWidth : 0;
  size_t width_count = first_width + 1;
  for (const Curve& curve : curves_) width_count = std::max(width_count, curve.died.size());

  std::vector<Column> columns = {Vital(IntegerColumn("age", clock_.unit())), CountColumn("objects"),
                                 BytesColumn("bytes"), PercentColumn("surviving_objects"),
                                 Vital(PercentColumn("surviving_bytes"))};
  if (is_cut_) {
    columns.insert(columns.end(),
                   {PercentColumn("unknown_objects"), PercentColumn("unknown_bytes")});
  }
  TableBuilder table(grouping_.Schema(std::move(columns)), sink);
  for (const uint32_t group : order) {
    const Curve& curve = curves_[group];
    const auto add_shares = [&](uint64_t objects, uint64_t bytes) {
      table.Add(Percent(objects, curve.born.objects));
      table.Add(Percent(bytes, curve.born.bytes));
    };
    Amount dead;
    Amount unknown;
    Amount row;
    for (size_t width = 0; width < std::min<size_t>(width_count, 63); ++width) {
      if (width < curve.died.size()) {
        row += curve.died[width];
        unknown += curve.unknown[width];
      }
      if (width < first_width) continue;
      dead += row;
      grouping_.AddNames(group, table);
      for (const uint64_t figure : {uint64_t{1} << width, row.objects, row.bytes})
        table.Add(figure);
      add_shares(curve.born.objects - dead.objects - unknown.objects,
                 curve.born.bytes - dead.bytes - unknown.bytes);
      if (is_cut_) add_shares(unknown.objects, unknown.bytes);
      table.EndRow();
      row = {};
    }
  }
  return table.Finish();
}

}  // namespace qtrtrace
