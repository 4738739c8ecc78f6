// spans: what one request, test or iteration allocates, and what of it survives.

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "qtrtrace/command.h"
#include "qtrtrace/span_list.h"
#include "qtrtrace/status_macros.h"
#include "qtrtrace/table_builder.h"
#include "replay/analysis/spans/chosen_spans.h"
#include "replay/analysis/spans/span_meter.h"
#include "replay/analysis/spans/span_tally.h"
#include "replay/query/options.h"
#include "replay/table/columns.h"

namespace qtrtrace {
namespace {

// The smallest of the sorted values that at least this share of them does not exceed.
uint64_t NearestRank(std::span<const uint64_t> sorted, size_t percent) {
  return sorted[(sorted.size() * percent + 99) / 100 - 1];
}

double PerSpan(uint64_t amount, size_t spans) { return static_cast<double>(amount) / spans; }

Column MeanBytesColumn(std::string name) {
  return {std::move(name), ColumnType::kReal, Unit::kBytes};
}

// Gives the positions of spans as times.
class SpanClock final : public ReplayObserver {
 public:
  void OnStart(const ReplayState& state) override { clock_ = state.wall_clock(); }

  std::optional<uint64_t> NanosAt(uint64_t position) const {
    return clock_.empty() ? std::nullopt : std::optional(clock_.NanosAt(position));
  }

 private:
  WallClock clock_;
};

std::vector<uint32_t> FirstRows(const CommandContext& context, size_t count) {
  std::vector<uint32_t> order(count);
  std::iota(order.begin(), order.end(), 0);
  RowLimit::Of(context).Apply(order, context.sink);
  return order;
}

absl::Status WriteEachSpan(CommandContext& context, const ChosenSpans& chosen) {
  SpanMeter meter(context, chosen.spans);
  SpanClock clock;
  if (!chosen.spans.empty()) {
    QTR_RETURN_IF_ERROR(context.Replay(std::array<ReplayObserver*, 2>{&meter, &clock}).status());
  }
  const std::vector<SpanFigures> figures = meter.Finish();
  TableBuilder table(
      {{NameColumn("name"), Vital(IntegerColumn("number")), CountColumn("objects"),
        Vital(BytesColumn("bytes")), Vital(BytesColumn("kept_bytes")), BytesColumn("peak_bytes"),
        NameColumn("thread"), IntegerColumn("start_nanos", Unit::kNanos),
        Minor(CountColumn("kept_objects")), Minor(IntegerColumn("begin")),
        Minor(IntegerColumn("end")), Minor({"all_threads", ColumnType::kBool}),
        Minor({"finished", ColumnType::kBool})}},
      context.sink);
  for (const uint32_t i : FirstRows(context, figures.size())) {
    const Span& span = chosen.spans[i];
    table.AddRow(chosen.names[span.name], chosen.numbers[i], figures[i].born.objects,
                 figures[i].born.bytes, figures[i].kept.bytes, figures[i].peak_bytes,
                 context.definitions().threads[span.thread].name, clock.NanosAt(span.begin),
                 figures[i].kept.objects, span.begin, span.end, span.covers_all_threads,
                 span.finished);
  }
  return table.Finish();
}

absl::Status WriteSpanNames(CommandContext& context, const ChosenSpans& chosen) {
  Grouping all(context, "all");
  SpanMeter meter(context, chosen.spans);
  SpanTally tally(context, chosen.spans, all);
  if (!chosen.spans.empty()) {
    QTR_RETURN_IF_ERROR(context.Replay(std::array<ReplayObserver*, 2>{&meter, &tally}).status());
  }
  struct Name {
    SpanTally::Row total;
    std::vector<uint64_t> bytes, kept_bytes;  // Of each span.
    uint64_t peak_bytes = 0;
    uint64_t unfinished = 0;
  };
  std::vector<Name> names(chosen.names.size());
  for (const SpanTally::Row& row : tally.Finish()) names[row.name].total = row;
  for (size_t i = 0; const SpanFigures& figures : meter.Finish()) {
    const Span& span = chosen.spans[i++];
    Name& name = names[span.name];
    name.bytes.push_back(figures.born.bytes);
    name.kept_bytes.push_back(figures.kept.bytes);
    name.peak_bytes = std::max(name.peak_bytes, figures.peak_bytes);
    name.unfinished += span.finished ? 0 : 1;
  }
  std::vector<uint32_t> order = Rank(
      names.size(), [&](uint32_t i) { return names[i].total.born.bytes; },
      [&](uint32_t i) { return !names[i].bytes.empty(); });
  RowLimit::Of(context).Apply(order, context.sink);

  TableBuilder table(
      {{NameColumn("name"), Vital(CountColumn("spans")), CountColumn("objects"),
        Vital(BytesColumn("bytes")), Vital(BytesColumn("kept_bytes")),
        MeanBytesColumn("bytes_per_span"), BytesColumn("p50_bytes"), BytesColumn("p90_bytes"),
        BytesColumn("p99_bytes"), BytesColumn("max_bytes"), BytesColumn("peak_bytes"),
        Minor(CountColumn("kept_objects")), Minor(MeanBytesColumn("kept_bytes_per_span")),
        Minor(BytesColumn("p50_kept_bytes")), Minor(BytesColumn("p90_kept_bytes")),
        Minor(BytesColumn("p99_kept_bytes")), Minor(BytesColumn("max_kept_bytes")),
        Minor(CountColumn("unfinished"))}},
      context.sink);
  const auto add_spread = [&](uint64_t total, std::vector<uint64_t>& values) {
    std::ranges::sort(values);
    table.Add(PerSpan(total, values.size()));
    for (const size_t percent : {50, 90, 99, 100}) table.Add(NearestRank(values, percent));
  };
  for (const uint32_t i : order) {
    Name& name = names[i];
    table.Add(chosen.names[i]);
    table.Add(name.bytes.size());
    table.Add(name.total.born.objects);
    table.Add(name.total.born.bytes);
    table.Add(name.total.kept.bytes);
    add_spread(name.total.born.bytes, name.bytes);
    table.Add(name.peak_bytes);
    table.Add(name.total.kept.objects);
    add_spread(name.total.kept.bytes, name.kept_bytes);
    table.AddRow(name.unfinished);
  }
  return table.Finish();
}

absl::Status WriteSpanGroups(CommandContext& context, const ChosenSpans& chosen) {
  // The tally keeps apart what has different names, so each span may be given one of its own.
  const bool each = context.Flag("each");
  std::vector<Span> spans = chosen.spans;
  std::vector<uint64_t> counts(each ? spans.size() : chosen.names.size());
  for (uint32_t i = 0; i < spans.size(); ++i) {
    if (each) spans[i].name = i;
    ++counts[spans[i].name];
  }
  Grouping grouping(context, context.Text("by"));
  SpanTally tally(context, spans, grouping);
  if (!spans.empty()) QTR_RETURN_IF_ERROR(context.Replay(tally).status());
  std::vector<SpanTally::Row> rows = tally.Finish();
  if (!each)
    std::ranges::stable_sort(rows, std::greater(), [](auto& row) { return row.born.bytes; });
  std::vector<uint64_t> totals(counts.size());
  for (const SpanTally::Row& row : rows) totals[row.name] += row.born.bytes;

  TableSchema schema = grouping.Schema(
      {Vital(MeanBytesColumn("bytes_per_span")), Vital(MeanBytesColumn("kept_bytes_per_span")),
       PercentColumn("percent"), CountColumn("spans"), CountColumn("objects"), BytesColumn("bytes"),
       BytesColumn("kept_bytes"), Minor(CountColumn("kept_objects"))});
  if (each) schema.columns.insert(schema.columns.begin(), Vital(IntegerColumn("number")));
  schema.columns.insert(schema.columns.begin(), NameColumn("name"));
  TableBuilder table(std::move(schema), context.sink);
  for (const uint32_t i : FirstRows(context, rows.size())) {
    const SpanTally::Row& row = rows[i];
    table.Add(chosen.names[each ? chosen.spans[row.name].name : row.name]);
    if (each) table.Add(chosen.numbers[row.name]);
    grouping.AddNames(row.group, table);
    const uint64_t count = counts[row.name];
    table.AddRow(PerSpan(row.born.bytes, count), PerSpan(row.kept.bytes, count),
                 Percent(row.born.bytes, totals[row.name]), count, row.born.objects, row.born.bytes,
                 row.kept.bytes, row.kept.objects);
  }
  return table.Finish();
}

absl::Status RunSpans(CommandContext& context) {
  QTR_ASSIGN_OR_RETURN(const ChosenSpans chosen, ChooseWholeSpans(context, context.Texts("name")));
  if (chosen.in_trace == 0) {
    context.sink.Note(
        "This trace has no spans. Record with --span METHOD, or call Qtr.span in the program.");
  } else if (chosen.spans.empty()) {
    context.sink.Note(absl::StrCat("None of the trace's ", chosen.in_trace, " spans is chosen."));
  }
  if (context.Text("by") != "name") return WriteSpanGroups(context, chosen);
  return context.Flag("each") ? WriteEachSpan(context, chosen) : WriteSpanNames(context, chosen);
}

const CommandRegistration kSpansCommand({
    .name = "spans",
    .summary = "What one request, test or iteration allocates, and what of it survives",
    .description =
        "A row for each name of spans. A span has the objects that its thread, or any thread if it "
        "covers all, allocates from its beginning to its end, nested spans included. `kept_bytes` "
        "are those still alive at its end, and `peak_bytes` the most of them alive at once. An "
        "object in several spans of one name counts once in that name's totals. The percentiles "
        "are of single spans.",
    .options = {{.name = "each",
                 .type = OptionType::kFlag,
                 .help = "A row for each span, in order of time"},
                ByOption("What to split the rows by", {"name", "line", "site", "type"}),
                {.name = "name",
                 .type = OptionType::kTexts,
                 .help = "Only spans with these names; a glob"},
                RowLimit::option()},
    .filters = kObjectFilters,
    .run = RunSpans,
});

}  // namespace
}  // namespace qtrtrace
