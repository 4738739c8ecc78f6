#include <optional>

#include "qtrtrace/command.h"
#include "qtrtrace/locate.h"
#include "qtrtrace/names.h"
#include "qtrtrace/status_macros.h"
#include "qtrtrace/table_builder.h"
#include "replay/table/columns.h"

namespace qtrtrace {
namespace {

struct SummaryCounter final : ReplayObserver {
  explicit SummaryCounter(const Definitions& definitions) : sites(definitions.sites) {}

  void OnStart(const ReplayState& state) override {
    if (!state.wall_clock().empty()) duration = state.wall_clock().NanosAt(state.end().event);
  }

  absl::Status OnDeaths(std::span<const Death> deaths) override {
    for (const Death& death : deaths) {
      ++objects[static_cast<int>(sites[death.object.site].origin == Origin::kInitial)];
      if (death.fate != Fate::kOutlived) continue;
      ++outlived_objects;
      outlived_bytes += death.object.size;
    }
    return absl::OkStatus();
  }

  const std::vector<Site>& sites;
  std::array<uint64_t, 2> objects{};  // Allocated, then initial.
  uint64_t outlived_objects = 0;
  uint64_t outlived_bytes = 0;
  std::optional<uint64_t> duration;
};

absl::Status RunSummary(CommandContext& context) {
  const Definitions& definitions = context.definitions();
  SummaryCounter counter(definitions);
  PeakFinder peak;
  ReplayObserver* const observers[] = {&counter, &peak};
  QTR_ASSIGN_OR_RETURN(const ReplayTotals totals, context.Replay(observers));
  TableBuilder table({{{"program", ColumnType::kText},
                       {"jvm", ColumnType::kText},
                       {"detail", ColumnType::kText},
                       {"complete", ColumnType::kBool},
                       {"duration", ColumnType::kInteger, Unit::kNanos},
                       CountColumn("events"),
                       CountColumn("ticks"),
                       CountColumn("threads"),
                       CountColumn("collections"),
                       CountColumn("objects"),
                       BytesColumn("bytes"),
                       CountColumn("initial_objects"),
                       BytesColumn("peak_live_bytes"),
                       CountColumn("outlived_objects"),
                       BytesColumn("outlived_bytes"),
                       CountColumn("unknown_deaths"),
                       CountColumn("gaps"),
                       BytesColumn("file_bytes")},
                      /*single_row=*/true},
                     context.sink);
  const RunInfo& run = *definitions.run;
  const bool complete = context.trace().losses().complete;
  const auto if_complete = [&](uint64_t count) {
    return complete ? std::optional(count) : std::nullopt;
  };
  table.AddRow(run.program, run.jvm, NameOf(run.detail), complete, counter.duration,
               totals.end.event, totals.end.ticks, definitions.threads.size(),
               definitions.pauses.size(), counter.objects[0], totals.end.bytes, counter.objects[1],
               peak.peak_bytes(), if_complete(counter.outlived_objects),
               if_complete(counter.outlived_bytes), totals.unknown, definitions.gaps.size(),
               context.trace().file_size());
  return table.Finish();
}

const CommandRegistration kSummaryCommand({
    .name = "summary",
    .summary = "What happened, in a few totals",
    .description = "objects and bytes count what was allocated during the recording. The objects "
                   "already in the heap when it began are initial_objects, and count as live.",
    .run = RunSummary,
});

}  // namespace
}  // namespace qtrtrace
