#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "qtrtrace/command.h"
#include "qtrtrace/locate.h"
#include "qtrtrace/names.h"
#include "qtrtrace/status_macros.h"
#include "qtrtrace/table_builder.h"
#include "replay/analysis/common/amounts.h"
#include "replay/analysis/common/late_start.h"
#include "replay/query/out_of_memory.h"
#include "replay/table/columns.h"

namespace qtrtrace {
namespace {

struct SummaryCounter final : ReplayObserver {
  explicit SummaryCounter(const CommandContext& context)
      : definitions(context.definitions()), window(context.filter.window()) {}

  void OnStart(const ReplayState& state) override {
    const WallClock& clock = state.wall_clock();
    if (clock.empty()) return;
    duration = window.is_whole() ? clock.NanosAt(state.end().event) : 0;
    for (const auto& [begin, end] : window.stretches()) {
      *duration += clock.NanosAt(end.event) - (begin.event == 0 ? 0 : clock.NanosAt(begin.event));
    }
  }

  absl::Status OnDeaths(std::span<const Death> deaths) override {
    for (const Death& death : deaths) {
      const Object& object = death.object;
      if (!window.Has(object)) continue;
      (IsInitial(definitions, object) ? initial : allocated).Add(object.size);
      const Fate fate = window.EndOf(death).fate;
      if (fate == Fate::kOutlived) outlived.Add(object.size);
      unknown += fate == Fate::kUnknown;
    }
    return absl::OkStatus();
  }

  const Definitions& definitions;
  const Window& window;
  Amount allocated;
  Amount initial;
  Amount outlived;
  uint64_t unknown = 0;
  std::optional<uint64_t> duration;
};

// Follows the whole live heap, of which a window's objects are a part.
class HeapAroundWindow final : public ReplayObserver {
 public:
  explicit HeapAroundWindow(const CommandContext& context)
      : definitions_(context.definitions()),
        first_event_(context.filter.window().Bounds().begin.event),
        ahead_(context.filter.window().stretches()) {}

  absl::Status OnBirths(std::span<const Object> births) override {
    for (const Object& object : births) sizes_.AddBirth(object.birth.event, object.size);
    return absl::OkStatus();
  }
  absl::Status OnDeaths(std::span<const Death> deaths) override {
    for (const Death& death : deaths) {
      const Object& object = death.object;
      if (!death.lasts) sizes_.AddDeath(death.at.event, object.size);
      if ((death.lasts || death.at.event >= first_event_) &&
          (object.birth.event < first_event_ || IsInitial(definitions_, object))) {
        older_.Add(object.size);
      }
    }
    return absl::OkStatus();
  }
  absl::Status OnWatermark(const Moment& moment) override {
    sizes_.Drain(
        [&](uint64_t event, uint64_t size) {
          Reach(event);
          live_bytes_ += size;
          if (event < open_until_) peak_bytes_ = std::max(peak_bytes_, live_bytes_);
        },
        [&](uint64_t event, uint64_t size) {
          Reach(event);
          live_bytes_ -= size;
        });
    Reach(moment.event);
    return absl::OkStatus();
  }

  // What is alive when the window first opens.
  const Amount& older() const { return older_; }
  uint64_t peak_bytes() const { return peak_bytes_; }

 private:
  void Reach(uint64_t event) {
    for (; !ahead_.empty() && ahead_.front().begin.event <= event; ahead_ = ahead_.subspan(1)) {
      peak_bytes_ = std::max(peak_bytes_, live_bytes_);
      open_until_ = ahead_.front().end.event;
    }
  }

  const Definitions& definitions_;
  uint64_t first_event_;
  std::span<const Window::Stretch> ahead_;
  uint64_t open_until_ = 0;
  LifeOrder<uint64_t> sizes_;
  uint64_t live_bytes_ = 0;
  Amount older_;
  uint64_t peak_bytes_ = 0;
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
        window_(context.filter.window()),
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
    if (!window_.HasEvent(thread, error.event)) return;
    ++count_;
    if (error.event >= first_.event) return;
    first_ = std::move(error);
    first_.thread = definitions_.threads[thread].name;
    if (line != kNoIndex) first_.line = lines_->Name(line);
  }

  const Definitions& definitions_;
  const Window& window_;
  OutOfMemoryEvents errors_;
  const Lines* lines_;
  uint64_t count_ = 0;
  Error first_;
};

TableSchema SummarySchema() {
  return {{{"program", ColumnType::kText},
           {"jvm", ColumnType::kText},
           {"detail", ColumnType::kText},
           {"complete", ColumnType::kBool},
           IntegerColumn("duration", Unit::kNanos),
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
           BytesColumn("oom_bytes"),
           BytesColumn("initial_bytes"),
           BytesColumn("peak_heap_bytes"),
           IntegerColumn("late_by", Unit::kNanos)},
          /*single_row=*/true};
}

absl::Status RunSummary(CommandContext& context) {
  const Definitions& definitions = context.definitions();
  const RunInfo& run = *definitions.run;
  const Window& window = context.filter.window();
  SummaryCounter counter(context);
  PeakFinder peak(window);
  OutOfMemoryWatch errors(context);
  HeapAroundWindow heap(context);
  std::vector<ReplayObserver*> observers = {&counter, &peak, &errors};
  if (!window.is_whole()) observers.push_back(&heap);
  QTR_ASSIGN_OR_RETURN(const ReplayTotals totals, context.Replay(observers));
  const OutOfMemoryWatch::Error& error = errors.first();
  if (error.thread) {
    context.sink.Note("Thread " + *error.thread +
                      " met an OutOfMemoryError. `heap --at oom --tree` shows who held the heap.");
  }
  std::optional<uint64_t> late_by;
  if (run.late_by_nanos != 0) {
    late_by = run.late_by_nanos;
    context.sink.Note(LateStartNote(run));
  }

  const Window::Contents contents =
      window.is_whole()
          ? Window::Contents{totals.end.event, totals.end.ticks, definitions.threads.size()}
          : window.contents();
  const size_t collections =
      window.is_whole() ? definitions.pauses.size() : contents.collections.size();
  const Amount& initial = window.Bounds().begin.event == 0 ? counter.initial : heap.older();
  const bool complete = context.trace().losses().complete;
  const auto if_known = [&](uint64_t count) {
    const bool is_known = complete || (!window.is_whole() && counter.unknown == 0);
    return is_known ? std::optional(count) : std::nullopt;
  };
  TableBuilder table(SummarySchema(), context.sink);
  table.AddRow(run.program, run.jvm, NameOf(run.detail), complete, counter.duration,
               contents.events, contents.ticks, contents.threads, collections,
               counter.allocated.objects, counter.allocated.bytes, initial.objects,
               peak.peak_bytes(), if_known(counter.outlived.objects),
               if_known(counter.outlived.bytes), counter.unknown, definitions.gaps.size(),
               context.trace().file_size(), errors.count(), error.message, error.thread, error.line,
               error.bytes, initial.bytes, std::max(peak.peak_bytes(), heap.peak_bytes()), late_by);
  return table.Finish();
}

const CommandRegistration kSummaryCommand({
    .name = "summary",
    .summary = "What happened, in a few totals",
    .description =
        "objects and bytes count what was allocated during the recording. The objects "
        "already in the heap when it began are initial_objects, and count as live. The oom_ rows "
        "count the OutOfMemoryErrors and describe the first; oom_bytes is what it asked for. "
        "With a window, the figures are those of its own events and objects, initial_objects were "
        "alive when it opened, and peak_heap_bytes counts all that is alive while it is open.",
    .filters = kTimeFilter | kAppOption,
    .run = RunSummary,
});

}  // namespace
}  // namespace qtrtrace
