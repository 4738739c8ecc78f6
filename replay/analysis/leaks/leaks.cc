#include "replay/analysis/leaks/leaks.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_join.h"
#include "qtrtrace/status_macros.h"
#include "qtrtrace/table_builder.h"
#include "replay/analysis/leaks/leak_rows.h"
#include "replay/engine/allocation_index.h"
#include "replay/query/out_of_memory.h"
#include "replay/table/columns.h"

namespace qtrtrace {
namespace {

constexpr uint64_t kShutdownEvents = 1'000'000;
// Opening a few jars can look like a phase of up to this length.
constexpr uint64_t kStartUpBytes = 16 << 20;
// An earlier phase that keeps more than one byte in so many may be loading a table.
constexpr uint64_t kAllocatedPerKept = 8;
constexpr size_t kLinesListed = 3;

// Censuses are as many as cost about one more replay, within these bounds.
constexpr uint64_t kLeastCensuses = 4;
constexpr uint64_t kMostCensuses = 24;
constexpr uint64_t kEventsPerObjectCounted = 16;
constexpr uint64_t kObjectsCountedFreely = 2'000'000;

struct Plan {
  Stretch judged;
  uint64_t phase_end = 0;
  uint64_t first_event = 0;
  uint64_t last_event = 0;
  // Whether most of the run is spent otherwise, so that this may be the making of a table.
  bool is_aside = false;
  std::optional<Stretch> longer;  // An earlier phase.
};

std::string InMebibytes(uint64_t bytes) {
  return absl::StrFormat("%.1fMiB", static_cast<double>(bytes) / (1 << 20));
}

// `total` is what the run allocates.
absl::StatusOr<Plan> PlanPhase(CommandContext& context, const AllocationIndex& index,
                               const Stretch& phase, uint64_t total) {
  const uint64_t events = context.trace().event_count();
  const uint64_t until = std::min(context.filter.spec().until, events);
  // A heap that is still being announced would seem to grow.
  QTR_ASSIGN_OR_RETURN(const uint64_t start, context.Locate("start"));
  const uint64_t from = std::min(std::max(context.filter.spec().from, start), until);
  Plan plan{.judged = phase, .phase_end = phase.end};
  plan.judged.end -= phase.length() / kWindowsInRun * (kWindowsInRun - kJudgedWindows);
  plan.judged.end = std::min(plan.judged.end, total - std::min(kShutdownBytes, phase.length() / 3));
  QTR_ASSIGN_OR_RETURN(plan.first_event, index.PositionOf(plan.judged.start));
  QTR_ASSIGN_OR_RETURN(plan.last_event, index.PositionOf(plan.judged.end));
  plan.last_event = std::clamp(plan.last_event, from, until);
  plan.first_event = std::min(std::max(plan.first_event, from), plan.last_event);
  plan.is_aside =
      events - plan.last_event > std::max(plan.last_event - plan.first_event, kShutdownEvents);
  return plan;
}

void NoteJudged(const std::string& what, const Plan& plan, uint64_t total, TableSink& sink) {
  sink.Note(absl::StrCat("Judged ", what, " from ", InMebibytes(plan.judged.start), " to ",
                         InMebibytes(plan.judged.end), " of the ", InMebibytes(total),
                         " allocated (events ", plan.first_event, " to ", plan.last_event, ")."));
}

// Says what it chose, or why there is nothing to judge.
absl::StatusOr<std::optional<Plan>> ChooseStretch(CommandContext& context,
                                                  const AllocationIndex& index, uint64_t total,
                                                  TableSink& sink) {
  const bool is_given = !context.filter.window().is_whole();
  Stretch phase;
  std::optional<Stretch> longer;
  if (is_given) {
    const uint64_t until = std::min(context.filter.spec().until, context.trace().event_count());
    QTR_ASSIGN_OR_RETURN(phase.start,
                         index.BytesBefore(std::min(context.filter.spec().from, until)));
    QTR_ASSIGN_OR_RETURN(phase.end, index.BytesBefore(until));
  } else {
    QTR_ASSIGN_OR_RETURN(const std::optional<SteadyPhase> steady,
                         FindSteadyPhase(context.trace(), total, context.progress));
    if (steady) {
      phase = steady->stretch;
      longer = steady->longer;
    }
  }
  if (phase.length() < kWindowsInRun) {
    sink.Note(is_given ? "Nothing was judged: next to nothing is allocated in that stretch."
                       : "Nothing was judged: the run has no steady phase. Record for longer, or "
                         "choose a stretch with --since and --until.");
    return std::nullopt;
  }

  QTR_ASSIGN_OR_RETURN(Plan plan, PlanPhase(context, index, phase, total));
  plan.longer = longer;
  const bool follows_main_work =
      longer && longer->length() > std::max(2 * phase.length(), kStartUpBytes);
  plan.is_aside = !is_given && !OutOfMemoryEvents(context.definitions()).may_occur() &&
                  (follows_main_work || plan.is_aside);
  NoteJudged(is_given ? "the chosen stretch" : "the steady phase", plan, total, sink);
  return plan;
}

// Positions from the start of the stretch on. They are uneven, so as not to fall in step with a
// program that works in rounds, and closer towards the end, where a cache would be full.
absl::StatusOr<std::vector<uint64_t>> PlanCensuses(const Plan& plan, const AllocationIndex& index,
                                                   size_t live_objects) {
  const uint64_t budget = kObjectsCountedFreely + plan.last_event / kEventsPerObjectCounted;
  const uint64_t count = std::clamp(budget / (live_objects + 1), kLeastCensuses, kMostCensuses);
  std::vector<uint64_t> stops = {plan.first_event};
  for (uint64_t i = 1; i < count; ++i) {
    const auto step = static_cast<double>(i);
    const double even = (step + 0.6 * std::fmod(step * step * 0.618034, 1) - 0.3) / count;
    const double share = 1 - std::pow(1 - even, 1.3);
    QTR_ASSIGN_OR_RETURN(
        const uint64_t position,
        index.PositionOf(plan.judged.start + std::llround(share * plan.judged.length())));
    stops.push_back(std::clamp(position, plan.first_event, plan.last_event));
  }
  if (count < kMostCensuses / 2) return stops;
  // A cache may yet fill in the part of the phase that is not judged.
  for (const double share : {0.3, 0.6, 0.9}) {
    QTR_ASSIGN_OR_RETURN(
        const uint64_t position,
        index.PositionOf(std::llround(std::lerp(plan.judged.end, plan.phase_end, share))));
    if (position > plan.last_event) stops.push_back(position);
  }
  return stops;
}

// The holders that have enough from the judged stretch to be worth a census, by suspect.
std::vector<uint32_t> FindSuspects(const LastHeap& heap, uint64_t min_growth, Suspects& suspects) {
  std::vector<uint64_t> gains(heap.nobody() + 1);
  heap.ForEachHolding([&](const Holding& holding) {
    if (holding.birth > suspects.judged.start) gains[holding.holder] += holding.bytes;
  });
  std::vector<uint32_t> holders;
  std::vector<uint32_t> suspect_of(gains.size(), kNoIndex);
  for (uint32_t holder = 0; holder < gains.size(); ++holder) {
    if (gains[holder] == 0 || gains[holder] < min_growth) continue;
    suspect_of[holder] = suspects.count++;
    holders.push_back(holder);
  }
  suspects.of_lost_blocks = suspect_of[heap.nobody()];
  for (uint32_t node = 0; node < suspects.heap.objects.size(); ++node) {
    const uint32_t holder = heap.holders.Of(node);
    suspects.of_node.push_back(holder == kNoIndex ? kNoIndex : suspect_of[holder]);
  }
  return holders;
}

// For each suspect, the bytes that it holds of what was born before each window.
std::vector<WindowLows> KeptByAge(const LastHeap& heap, const Suspects& suspects,
                                  const CensusTaker& taker) {
  std::vector<WindowLows> kept(suspects.count);
  heap.ForEachHolding([&](const Holding& holding) {
    const uint32_t suspect =
        holding.node == kNoIndex ? suspects.of_lost_blocks : suspects.of_node[holding.node];
    if (suspect == kNoIndex) return;
    // A large array is as old as its last leap, not as its contents.
    if (holding.object->length != 0 && holding.bytes > taker.Of(suspect).back().bytes / 8) return;
    const double window = std::max(std::ceil(suspects.TimeOf(holding.birth)), 0.0);
    if (window < kJudgedWindows) kept[suspect][static_cast<size_t>(window)] += holding.bytes;
  });
  for (WindowLows& lows : kept) std::partial_sum(lows.begin(), lows.end(), lows.begin());
  return kept;
}

void NoteCollectable(const NamedHeap& heap, const Stretch& judged, uint64_t min_bytes,
                     TableSink& sink) {
  uint64_t bytes = 0;
  for (const uint32_t node : heap.paths().order().subspan(heap.paths().firmly_held().size())) {
    const Object& object = heap.graph().objects[node];
    if (object.birth.bytes > judged.start) bytes += object.size;
  }
  if (bytes == 0 || bytes < min_bytes) return;
  sink.Note(absl::StrCat("Not judged: ", InMebibytes(bytes),
                         " that only soft references, finalizers, or dead keys of weak maps and "
                         "thread-locals hold. `heap --tree` shows them."));
}

struct Findings {
  uint64_t GrowthInHeap() const {
    uint64_t bytes = 0;
    for (const Leak& leak : leaks) bytes += leak.growth - std::min(leak.growth, leak.native_bytes);
    return bytes;
  }

  std::vector<Leak> leaks;
  std::vector<uint64_t> alive;  // The birth events of the last heap, if there is a longer phase.
  uint64_t end = 0;             // On the bytes clock.
  std::optional<double> seconds_per_byte;
};

// Takes the pace of the run from a replay.
struct Stopwatch final : ReplayObserver {
  explicit Stopwatch(const Plan& plan) : plan(plan) {}
  void OnStart(const ReplayState& state) override {
    const WallClock& clock = state.wall_clock();
    nanos = clock.NanosAt(plan.last_event) - clock.NanosAt(plan.first_event);
  }

  const Plan& plan;
  uint64_t nanos = 0;
};

absl::StatusOr<Findings> JudgePhase(CommandContext& context, const AllocationIndex& index,
                                    const Plan& plan, uint64_t min_growth, TableSink& sink) {
  const Stretch& judged = plan.judged;
  Findings findings{.end = judged.end};
  NativeMemory native(context.definitions());
  QTR_ASSIGN_OR_RETURN(const auto named, NamedHeap::At(context, plan.last_event, &native));
  const std::vector<NativeMemory::Block> blocks = native.BlocksIn(named->graph());
  const Holders holders(*named, blocks, judged.start + judged.length() / 4);
  const LastHeap heap{*named, holders, blocks, context.filter};
  NoteCollectable(*named, judged, min_growth, sink);
  if (plan.longer) {
    for (const Object& object : named->graph().objects)
      findings.alive.push_back(object.birth.event);
  }
  Suspects suspects{named->graph(), context.filter, judged};
  const std::vector<uint32_t> holder_of = FindSuspects(heap, min_growth, suspects);
  if (holder_of.empty()) return findings;

  NativeMemory earlier_native(context.definitions());
  CensusTaker taker(context.definitions(), suspects, named->paths(), earlier_native);
  Stopwatch stopwatch(plan);
  ReplayOptions options{
      .progress = context.progress, .cache = &context.cache, .end_at_last_stop = true};
  if (!context.filter.spec().under.empty()) options.marks = &context.lines().marks();
  QTR_ASSIGN_OR_RETURN(options.stops, PlanCensuses(plan, index, named->graph().objects.size()));
  ReplayObserver* const observers[] = {&earlier_native, &stopwatch, &taker};
  QTR_RETURN_IF_ERROR(Replay(context.trace(), observers, options).status());
  taker.Take(named->graph(), blocks);

  if (stopwatch.nanos != 0) findings.seconds_per_byte = 1e-9 * stopwatch.nanos / judged.length();
  const std::vector<WindowLows> kept = KeptByAge(heap, suspects, taker);
  for (uint32_t suspect = 0; suspect < suspects.count; ++suspect) {
    const std::optional<Growth> growth =
        JudgeHolder(kept[suspect], taker.Of(suspect), min_growth, taker.Later(suspect));
    if (!growth) continue;
    const uint64_t since = judged.start + judged.length() * growth->first_window / kJudgedWindows;
    findings.leaks.push_back({holder_of[suspect], since, growth->bytes});
  }
  DescribeLeaks(heap, findings.leaks);
  return findings;
}

// A leak may end before a last phase, such as a report. But a program may as well load a table and
// then use it. The more of the run the earlier phase is, the more of its allocation a leak may be.
absl::StatusOr<Findings> JudgeEarlierPhase(CommandContext& context, const AllocationIndex& index,
                                           const Stretch& phase, uint64_t total,
                                           const Findings& last, uint64_t min_growth,
                                           TableSink& sink) {
  QTR_ASSIGN_OR_RETURN(const Plan plan, PlanPhase(context, index, phase, total));
  NoteJudged("a longer phase too,", plan, total, sink);
  QTR_ASSIGN_OR_RETURN(Findings findings, JudgePhase(context, index, plan, min_growth, sink));
  std::erase_if(findings.leaks, [&](const Leak& leak) {
    return leak.witness && !std::ranges::binary_search(last.alive, *leak.witness);
  });
  const double weight =
      plan.is_aside ? 1 : static_cast<double>(phase.length()) / (total - phase.end);
  if (findings.GrowthInHeap() * kAllocatedPerKept > weight * plan.judged.length()) {
    sink.Note(
        absl::StrCat("Much of what that phase allocates is kept, as in ", findings.leaks[0].name,
                     ". It was taken for the making of a table; --since ", InMebibytes(phase.start),
                     " --until ", InMebibytes(phase.end), " has it judged."));
    findings.leaks.clear();
  }
  return findings;
}

absl::StatusOr<Findings> FindLeaks(CommandContext& context, uint64_t min_growth, TableSink& sink) {
  QTR_ASSIGN_OR_RETURN(const AllocationIndex index,
                       AllocationIndex::Build(context.trace(), context.progress, context.cache));
  QTR_ASSIGN_OR_RETURN(const uint64_t total, index.BytesBefore(context.trace().event_count()));
  QTR_ASSIGN_OR_RETURN(const std::optional<Plan> plan, ChooseStretch(context, index, total, sink));
  if (!plan) return Findings();
  QTR_ASSIGN_OR_RETURN(Findings findings, JudgePhase(context, index, *plan, min_growth, sink));
  if (plan->is_aside && findings.GrowthInHeap() > plan->judged.length() / 2) {
    sink.Note(absl::StrCat("Most of what that phase allocates is kept, as in ",
                           findings.leaks[0].name,
                           ", but most of the run is spent otherwise. It was taken for the making "
                           "of a table; --since and --until have it judged."));
    findings.leaks.clear();
  }
  if (!plan->longer) return findings;

  const Stretch& longer = *plan->longer;
  // What a last phase gathers in a variable of its own is its result, unless memory runs out.
  const bool has_only_results = std::ranges::all_of(findings.leaks, [&](const Leak& leak) {
    return leak.local_since > longer.end - longer.length() / 10 &&
           !OutOfMemoryEvents(context.definitions()).may_occur();
  });
  if (!has_only_results || longer.length() <= total - longer.end) {
    sink.Note(absl::StrCat("An earlier phase is longer; --since ", InMebibytes(longer.start),
                           " --until ", InMebibytes(longer.end), " judges that."));
    return findings;
  }
  QTR_ASSIGN_OR_RETURN(Findings earlier, JudgeEarlierPhase(context, index, longer, total, findings,
                                                           min_growth, sink));
  if (earlier.leaks.empty()) return findings;
  if (!findings.leaks.empty()) {
    sink.Note(absl::StrCat("The last phase fills ", findings.leaks[0].name,
                           ", which was taken for its result."));
  }
  return earlier;
}

// `App.quote:23 (80%), App.quote:24 (20%)`
std::string ListLines(const Leak& leak, const Lines& lines) {
  uint64_t total = 0;
  for (const auto& [line, bytes] : leak.lines) total += bytes;
  std::vector<std::string> parts;
  for (const auto& [line, bytes] : leak.lines) {
    if (parts.size() == kLinesListed) {
      parts.push_back(absl::StrCat(leak.lines.size() - kLinesListed, " more"));
      break;
    }
    parts.push_back(
        absl::StrFormat("%s (%.0f%%)", lines.Name(line), Percent(bytes, total).value_or(0)));
  }
  return absl::StrJoin(parts, ", ");
}

const CommandRegistration kLeaksCommand({
    .name = "leaks",
    .summary = "Data structures that keep growing, and the lines that feed them",
    .description =
        "A row for each `holder`, worst first; empty if nothing leaks. It judges the last steady "
        "phase of the run, or the window, up to nine tenths. The "
        "figures are of that moment, and count native memory. `since` is where the growth began, "
        "in bytes allocated, and `kept_percent` its share of what was allocated from then on. "
        "`site`, `type` and `path` are those of `example`; pass that to `why` for a whole path. "
        "`shared_with` keeps the same objects, and must let go of them too.",
    .options = {RowLimit::option(),
                {.name = "min_growth",
                 .type = OptionType::kInteger,
                 .help = "The least growth to report, in bytes",
                 .default_value = kDefaultMinGrowth}},
    .filters = kObjectFilters,
    .run =
        [](CommandContext& context) {
          return WriteLeaks(context, context.Integer("min_growth"), RowLimit::Of(context),
                            context.sink);
        },
});

}  // namespace

absl::StatusOr<std::vector<Leak>> ListLeaks(CommandContext& context, uint64_t min_growth,
                                            TableSink& sink) {
  QTR_ASSIGN_OR_RETURN(Findings findings, FindLeaks(context, min_growth, sink));
  return std::move(findings.leaks);
}

absl::Status WriteLeaks(CommandContext& context, uint64_t min_growth, RowLimit limit,
                        TableSink& sink) {
  QTR_ASSIGN_OR_RETURN(const Findings findings, FindLeaks(context, min_growth, sink));
  const std::vector<Leak>& leaks = findings.leaks;
  std::vector<uint32_t> order = Rank(
      leaks.size(), [&](uint32_t i) { return leaks[i].growth; }, [](uint32_t) { return true; });
  limit.Apply(order, sink);

  const auto text = [](const char* name) { return Column{name, ColumnType::kText}; };
  TableBuilder table(
      {{Vital(text("holder")), Vital(NameColumn("line")), Vital(BytesColumn("growth_bytes")),
        BytesColumn("bytes_per_second"), IntegerColumn("example"), text("shared_with"),
        BytesColumn("native_bytes"), NameColumn("type"), BytesColumn("live_bytes"),
        Minor(CountColumn("live_objects")), Minor(BytesColumn("since")),
        Minor(PercentColumn("kept_percent")), Minor(NameColumn("site")), Minor(text("lines")),
        Minor(text("path"))}},
      sink);
  const Definitions& definitions = context.definitions();
  const Names names(definitions);
  for (const uint32_t i : order) {
    const Leak& leak = leaks[i];
    const auto allocated = static_cast<double>(findings.end - leak.since);
    std::optional<int64_t> rate;
    if (findings.seconds_per_byte)
      rate = std::llround(leak.growth / (*findings.seconds_per_byte * allocated));
    table.AddRow(leak.name, context.lines().Name(leak.lines.front().first), leak.growth, rate,
                 leak.example.id, leak.shared_with, leak.native_bytes,
                 definitions.types[leak.example.type].name, leak.live.bytes, leak.live.objects,
                 leak.since, Percent(leak.growth, allocated), names.Site(leak.example.site),
                 ListLines(leak, context.lines()), leak.path);
  }
  return table.Finish();
}

}  // namespace qtrtrace
