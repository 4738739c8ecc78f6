#include "replay/analysis/lifetime/sites.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string>

#include "qtrtrace/names.h"
#include "qtrtrace/status_macros.h"
#include "replay/query/name_parts.h"
#include "replay/table/columns.h"

namespace qtrtrace {
namespace {

// A bar for 0 to 7, one for 8 to 63, and so on. An empty bucket is a dot.
constexpr size_t kPowersPerBar = 3;

std::vector<uint64_t> BarHeights(const LogHistogram& histogram) {
  const std::vector<uint64_t> powers = histogram.PowersOfTwo();
  std::vector<uint64_t> bars;
  for (size_t width = 0; width < powers.size(); ++width) {
    bars.resize((std::max<size_t>(width, 1) - 1) / kPowersPerBar + 1);
    bars.back() += powers[width];
  }
  return bars;
}

std::string Sparkline(std::vector<uint64_t> bars, size_t width) {
  constexpr std::array kGlyphs = {"·", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  bars.resize(width);
  const uint64_t tallest = std::max<uint64_t>(std::ranges::max(bars), 1);
  std::string line;
  for (const uint64_t bar : bars) line += kGlyphs[(bar * 8 + tallest - 1) / tallest];
  return line;
}

absl::Status RunDemographics(CommandContext& context, std::string_view by) {
  Grouping grouping(context, by, by == "site" && context.Flag("merge_callers"));
  Demographics::Options options;
  QTR_ASSIGN_OR_RETURN(options.clock, Clock::Of(context));
  std::vector<ReplayObserver*> observers;
  std::vector<std::string> libraries;
  if (by == "site") libraries = context.Texts("library");
  if (!libraries.empty()) QTR_RETURN_IF_ERROR(context.Require(Detail::kCalls, "--library"));
  std::optional<AllocatingFrames> frames;
  if (context.definitions().run->detail >= Detail::kCalls) {
    options.frames = &frames.emplace(context.definitions(), libraries);
    options.by_caller = by == "site" && !context.Flag("merge_callers");
    observers.push_back(options.frames);
  }
  Demographics demographics(context, grouping, options);
  observers.push_back(&demographics);
  QTR_RETURN_IF_ERROR(context.Replay(observers).status());
  return demographics.Write(RowLimit::Of(context), context.sink);
}

constexpr char kDemographicsHelp[] =
    "Most bytes first. `survivors` outlived the trace or the window, and count in the lifetime "
    "percentiles with "
    "their age at its end. Each bar of `histogram` covers lifetimes eight times as long as the one "
    "before. In a trace with calls, `escaping` is the share of objects that outlive the frame that "
    "allocated them.";

const CommandRegistration kSitesCommand({
    .name = "sites",
    .summary = "How much each allocation site allocates, and how long it lives",
    .description = std::string(kDemographicsHelp) +
                   " `line` is the nearest frame of your own code. A site elsewhere has a row for "
                   "each line that leads to it, and in a trace with calls for each `caller`, the "
                   "nearest method outside the JDK.",
    .options = {ByOption("What a row stands for", {"site", "line"}),
                RowLimit::option(),
                Clock::option(),
                {.name = "library",
                 .type = OptionType::kTexts,
                 .help =
                     "Classes to pass over, like the JDK's, when looking for a caller (a glob)"},
                {.name = "merge_callers",
                 .type = OptionType::kFlag,
                 .help = "One row a site, whoever called it"}},
    .filters = kObjectFilters,
    .run = [](CommandContext& context) { return RunDemographics(context, context.Text("by")); },
});

const CommandRegistration kTypesCommand({
    .name = "types",
    .summary = "How much of each type is allocated, and how long it lives",
    .description = kDemographicsHelp,
    .options = {RowLimit::option(), Clock::option()},
    .filters = kObjectFilters,
    .run = [](CommandContext& context) { return RunDemographics(context, "type"); },
});

}  // namespace

Demographics::Demographics(const CommandContext& context, Grouping& grouping, Options options)
    : definitions_(context.definitions()),
      filter_(context.filter),
      grouping_(grouping),
      options_(options),
      is_cut_(!context.trace().losses().complete) {}

uint32_t Demographics::RowOf(const Object& object) {
  uint32_t caller = kNoIndex;
  if (options_.by_caller) {
    caller = options_.frames->Of(object).application_method;
    if (caller == definitions_.sites[object.site].method) caller = kNoIndex;
  }
  const uint32_t row = keys_.Number(grouping_.Of(object), caller);
  if (row == rows_.size()) rows_.emplace_back();
  if (const Lines* lines = grouping_.lines()) rows_[row].line.Add(lines->Of(object));
  return row;
}

absl::Status Demographics::OnBirths(std::span<const Object> births) {
  for (const Object& object : births) {
    const uint32_t row = object_rows_[object.index] = Includes(object) ? RowOf(object) : kNoIndex;
    if (row != kNoIndex) changes_.AddBirth(object.birth.event, {row, object.size});
  }
  return absl::OkStatus();
}

absl::Status Demographics::OnDeaths(std::span<const Death> deaths) {
  for (const Death& death : deaths) {
    const uint32_t number = object_rows_[death.object.index];
    if (number == kNoIndex) continue;
    Row& row = rows_[number];
    row.allocated.Add(death.object.size);
    const auto [end, fate] = filter_.window().EndOf(death);
    row.unknown += fate == Fate::kUnknown;
    row.survivors += fate == Fate::kOutlived;
    row.lifetimes.Add(options_.clock.Age(death.object, end));
    if (options_.frames != nullptr && death.at.event > options_.frames->Of(death.object).exit) {
      ++row.escaped;
    }
    if (!death.lasts) changes_.AddDeath(death.at.event, {number, death.object.size});
  }
  return absl::OkStatus();
}

absl::Status Demographics::OnWatermark(const Moment& /*moment*/) {
  changes_.Drain(
      [&](uint64_t /*event*/, const Change& birth) {
        Row& row = rows_[birth.row];
        row.live_bytes += birth.size;
        row.peak_live_bytes = std::max(row.peak_live_bytes, row.live_bytes);
      },
      [&](uint64_t /*event*/, const Change& death) { rows_[death.row].live_bytes -= death.size; });
  return absl::OkStatus();
}

absl::Status Demographics::Write(RowLimit limit, TableSink& sink) const {
  std::vector<uint32_t> order = Rank(
      rows_.size(), [&](uint32_t row) { return rows_[row].allocated.bytes; },
      [](uint32_t /*row*/) { return true; });
  limit.Apply(order, sink);
  size_t bar_count = 1;
  for (const uint32_t row : order) {
    bar_count = std::max(bar_count, BarHeights(rows_[row].lifetimes).size());
  }

  const Unit time = options_.clock.unit();
  std::vector<Column> columns = {CountColumn("objects"),
                                 Vital(BytesColumn("bytes")),
                                 BytesColumn("peak_live_bytes"),
                                 CountColumn("survivors"),
                                 IntegerColumn("life_p50", time),
                                 Minor(IntegerColumn("life_p90", time)),
                                 Minor(IntegerColumn("life_p99", time)),
                                 {"histogram", ColumnType::kText}};
  if (is_cut_) columns.push_back(CountColumn("unknown"));
  if (options_.frames != nullptr) columns.push_back(PercentColumn("escaping"));
  if (options_.by_caller) {
    // With stacks, the line says nearly the same.
    const Column caller = NameColumn("caller");
    columns.push_back(definitions_.run->has_stacks ? Minor(caller) : Vital(caller));
  }
  TableBuilder table(grouping_.Schema(std::move(columns)), sink);
  const Names names(definitions_);
  for (const uint32_t number : order) {
    const Row& row = rows_[number];
    const auto [group, caller] = keys_.pairs()[number];
    grouping_.AddNames(group, row.line, table);
    for (const uint64_t figure :
         {row.allocated.objects, row.allocated.bytes, row.peak_live_bytes}) {
      table.Add(figure);
    }
    const bool is_doubtful = is_cut_ && (filter_.window().is_whole() || row.unknown != 0);
    table.Add(is_doubtful ? std::nullopt : std::optional(row.survivors));
    for (const double share : {0.5, 0.9, 0.99}) table.Add(row.lifetimes.Quantile(share));
    table.Add(Sparkline(BarHeights(row.lifetimes), bar_count));
    if (is_cut_) table.Add(row.unknown);
    if (options_.frames != nullptr) table.Add(Percent(row.escaped, row.allocated.objects));
    if (options_.by_caller) table.Add(MethodOrNull(names, caller));
    table.EndRow();
  }
  return table.Finish();
}

}  // namespace qtrtrace
