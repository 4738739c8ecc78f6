#include <optional>
#include <string>
#include <utility>

#include "qtrtrace/command.h"
#include "qtrtrace/locate.h"
#include "qtrtrace/names.h"
#include "qtrtrace/status_macros.h"
#include "qtrtrace/table_builder.h"
#include "replay/query/out_of_memory.h"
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

// Counts the OutOfMemoryErrors, and describes the first.
class OutOfMemoryWatch final : public ReplayObserver {
 public:
  struct Error {
    uint64_t event = UINT64_MAX;
    std::optional<std::string> message;
    std::optional<std::string> thread;
    std::optional<std::string> line;
    std::optional<uint64_t> bytes;
  };

  explicit OutOfMemoryWatch(const CommandContext& context)
      : definitions_(context.definitions()),
        errors_(definitions_),
        lines_(errors_.may_occur() ? &context.lines() : nullptr) {}

  Hooks hooks() const override { return {.events = KindMask({EventKind::kIncident})}; }
  void OnEvent(const Event& event, ObjectIndex /*first*/, ObjectIndex /*second*/) override {
    const Incident& incident = definitions_.incidents[event.operand];
    Count({event.position, incident.message, {}, {}, incident.bytes}, event.thread,
          lines_->OfStack(incident.stack));
  }
  absl::Status OnBirths(std::span<const Object> births) override {
    for (const Object& object : errors_.may_occur() ? births : births.first(0)) {
      if (errors_.IsBornAt(object.site)) {
        Count({object.birth.event, "thrown by " + lines_->Name(lines_->OfSite(object.site))},
              object.thread, lines_->Of(object));
      }
    }
    return absl::OkStatus();
  }

  const Error& first() const { return first_; }
  uint64_t count() const { return count_; }

 private:
  void Count(Error error, uint32_t thread, uint32_t line) {
    ++count_;
    if (error.event >= first_.event) return;
    first_ = std::move(error);
    first_.thread = definitions_.threads[thread].name;
    if (line != kNoIndex) first_.line = lines_->Name(line);
  }

  const Definitions& definitions_;
  OutOfMemoryEvents errors_;
  const Lines* lines_;
  uint64_t count_ = 0;
  Error first_;
};

absl::Status RunSummary(CommandContext& context) {
  const Definitions& definitions = context.definitions();
  SummaryCounter counter(definitions);
  PeakFinder peak;
  OutOfMemoryWatch errors(context);
  ReplayObserver* const observers[] = {&counter, &peak, &errors};
  QTR_ASSIGN_OR_RETURN(const ReplayTotals totals, context.Replay(observers));
  const OutOfMemoryWatch::Error& error = errors.first();
  if (error.thread) {
    context.sink.Note("Thread " + *error.thread +
                      " met an OutOfMemoryError. `heap --at oom --tree` shows who held the heap.");
  }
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
                       BytesColumn("file_bytes"),
                       CountColumn("oom_errors"),
                       {"oom_message", ColumnType::kText},
                       {"oom_thread", ColumnType::kText},
                       {"oom_line", ColumnType::kText},
                       BytesColumn("oom_bytes")},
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
               context.trace().file_size(), errors.count(), error.message, error.thread, error.line,
               error.bytes);
  return table.Finish();
}

const CommandRegistration kSummaryCommand({
    .name = "summary",
    .summary = "What happened, in a few totals",
    .description =
        "objects and bytes count what was allocated during the recording. The objects "
        "already in the heap when it began are initial_objects, and count as live. The oom_ rows "
        "count the OutOfMemoryErrors and describe the first; oom_bytes is what it asked for.",
    .filters = kAppOption,
    .run = RunSummary,
});

}  // namespace
}  // namespace qtrtrace
