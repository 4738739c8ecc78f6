#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "qtrtrace/command.h"
#include "qtrtrace/status_macros.h"
#include "qtrtrace/table_builder.h"
#include "replay/analysis/telemetry/gc_activity.h"
#include "replay/analysis/telemetry/narrow_table.h"
#include "replay/analysis/telemetry/spelling.h"
#include "replay/table/columns.h"

namespace qtrtrace::telemetry {
namespace {

TableSchema GcSchema() {
  return {{
      IntegerColumn("gc_id"),
      NameColumn("name"),
      NameColumn("cause"),
      IntegerColumn("start", Unit::kNanos),
      IntegerColumn("pause", Unit::kNanos),
      BytesColumn("used_before"),
      BytesColumn("used_after"),
      BytesColumn("capacity"),
      CountColumn("soft"),
      CountColumn("weak"),
      CountColumn("final"),
      CountColumn("phantom"),
      IntegerColumn("in_gc", Unit::kNanos),
      IntegerColumn("outside_gc", Unit::kNanos),
      PercentColumn("percent"),
      PercentColumn("average_percent"),
      PercentColumn("percent_reclaimed"),
      {"excessive", ColumnType::kBool},
      NameColumn("source"),
      {"finished", ColumnType::kBool},
      IntegerColumn("duration", Unit::kNanos),
      CountColumn("pauses"),
      IntegerColumn("longest_pause", Unit::kNanos),
      BytesColumn("max_capacity"),
      BytesColumn("reclaimed"),
      CountColumn("soft_cleared"),
      CountColumn("weak_cleared"),
      CountColumn("phantom_cleared"),
      CountColumn("soft_enqueued"),
      CountColumn("weak_enqueued"),
      CountColumn("final_enqueued"),
      CountColumn("phantom_enqueued"),
      NameColumn("level"),
  }};
}

void AddGcRow(const GcSeries& series, const GcSeries::Entry& entry,
              const ExcessiveGcVerdict& verdict, TableBuilder& table) {
  const Collection& gc = entry.collection;
  table.AddRow(gc.gc_id, TextOrNull(entry.name), TextOrNull(entry.cause), gc.start, gc.pause_nanos,
               gc.used_before, gc.used_after, gc.capacity, gc.found.soft, gc.found.weak,
               gc.found.final, gc.found.phantom, verdict.nanos_in_gc, verdict.nanos_outside_gc,
               verdict.percent, verdict.average_percent, verdict.percent_reclaimed, verdict.raised,
               series.source, gc.finished, gc.duration_nanos, gc.pauses, gc.longest_pause_nanos,
               gc.max_capacity, verdict.bytes_reclaimed, gc.cleared.soft, gc.cleared.weak,
               gc.cleared.phantom, gc.enqueued.soft, gc.enqueued.weak, gc.enqueued.final,
               gc.enqueued.phantom, TextOrNull(entry.level));
}

absl::Status RunGc(CommandContext& context) {
  const ExcessiveGcRule rule = {context.Real("max_percent"), context.Real("min_reclaimed")};
  for (const double percent : {rule.average_above_percent, rule.reclaimed_at_most_percent}) {
    if (!(percent >= 0 && percent <= 100)) {
      return absl::InvalidArgumentError("--max-percent and --min-reclaimed go from 0 to 100");
    }
  }
  const Window& window = context.filter.window();
  std::string source = context.Text("source");
  if (!window.is_whole()) {
    if (context.trace().event_count() == 0 || (!source.empty() && source != kRecordingSource)) {
      return absl::InvalidArgumentError(
          "--since, --until and --span apply only to a recording's own collections, not to a "
          "log's");
    }
    source = kRecordingSource;
  }
  std::vector<uint32_t> in_window = window.contents().collections;
  std::ranges::sort(in_window);
  QTR_ASSIGN_OR_RETURN(const auto all, ReadGcSeries(context.trace(), source));
  Table wide;
  TableBuilder table(GcSchema(), wide);
  for (const GcSeries& series : all) {
    const std::vector<ExcessiveGcVerdict> verdicts = JudgeCollections(series, rule);
    bool flagged = false;
    for (size_t i = 0; i < verdicts.size(); ++i) {
      if (!window.is_whole() && !std::ranges::binary_search(in_window, i)) continue;
      AddGcRow(series, series.entries[i], verdicts[i], table);
      if (verdicts[i].raised && !std::exchange(flagged, true)) {
        context.sink.Note(absl::StrCat("GC becomes excessive at collection ",
                                       series.entries[i].collection.gc_id));
      }
    }
  }
  QTR_RETURN_IF_ERROR(table.Finish());
  return WriteNarrowed(
      wide,
      {"source", "finished", "duration", "pauses", "longest_pause", "max_capacity", "reclaimed",
       "soft_enqueued", "weak_enqueued", "final_enqueued", "phantom_enqueued"},
      context.sink);
}

const CommandRegistration kGcCommand({
    .name = "gc",
    .summary = "Each collection, the time spent in GC, and when that becomes excessive",
    .description =
        "`in_gc` and `outside_gc` count from the last global collection, `percent` is the share of "
        "the first, and `average_percent` gives each new share a weight of 5%. As in OpenJ9, a "
        "global "
        "collection is `excessive` if the heap cannot grow, the average is above --max-percent, "
        "and "
        "it reclaims at most --min-reclaimed percent of the heap. Requested collections do not "
        "count. CSV and JSON have further columns. A window keeps the recording's own collections "
        "while it is open.",
    .options = {{.name = "max_percent",
                 .type = OptionType::kReal,
                 .help = "The highest healthy average share of time in GC",
                 .default_value = ExcessiveGcRule{}.average_above_percent},
                {.name = "min_reclaimed",
                 .type = OptionType::kReal,
                 .help = "A healthy collection reclaims more than this percentage of the heap",
                 .default_value = ExcessiveGcRule{}.reclaimed_at_most_percent},
                {.name = "source",
                 .help = "Whose account to show; by default the logs', or else the recording's",
                 .choices = {"recording", "jfr", "verbosegc", "excessivegc"}}},
    .filters = kTimeFilter,
    .run = RunGc,
});

}  // namespace
}  // namespace qtrtrace::telemetry
