#include "qtrtrace/replay.h"

#include <algorithm>
#include <functional>
#include <new>
#include <optional>
#include <utility>

#include "libtrace/support/read_ahead.h"
#include "qtrtrace/status_macros.h"
#include "replay/engine/birth_tagger.h"
#include "replay/engine/cache_state.h"
#include "replay/engine/foresight/foresight.h"
#include "replay/engine/heap_capture.h"
#include "replay/engine/mutator.h"

namespace qtrtrace {
namespace {

// Drives the forward pass, and decides when to search for cycles and when to stop.
class Replayer {
 public:
  Replayer(const TraceReader& trace, const Foresight& foresight,
           std::span<ReplayObserver* const> observers, const ReplayOptions& options)
      : trace_(trace),
        foresight_(foresight),
        options_(options),
        graph_(trace.definitions(),
               options.marks != nullptr &&
                   BestCallerSource(*trace.definitions().run) != CallerSource::kNone),
        reporter_(observers, graph_),
        reaper_(graph_, reporter_, foresight.certain_until),
        mutator_(trace.definitions(), foresight, observers, graph_, reporter_, reaper_) {
    for (const uint64_t stop : options.stops) stops_.push_back(std::min(stop, trace.event_count()));
    std::sort(stops_.begin(), stops_.end(), std::greater<>());
    stops_.erase(std::unique(stops_.begin(), stops_.end()), stops_.end());
    ScheduleSearch(0, 0);
    for (const ReplayObserver* observer : observers) {
      Hooks hooks = observer->hooks();
      hooks.tags_every_frame &= hooks.tag_frame != nullptr;
      if (hooks.tag_frame || (hooks.frames && !stacks_)) {
        stacks_.emplace(trace.definitions(), std::move(hooks));
      }
    }
    if (graph_.keeps_callers()) {
      const CallerSource source = BestCallerSource(*trace.definitions().run);
      marker_.emplace(trace.definitions(), source, FoldOf(*options.marks, source));
    }
    for (ReplayObserver* observer : observers) observer->OnStart(mutator_);
  }

  absl::StatusOr<ReplayTotals> Run() {
    std::span<const ChunkInfo> chunks = trace_.chunks(ChunkKind::kEvents);
    const bool ends_early = options_.end_at_last_stop && !stops_.empty();
    while (ends_early && !chunks.empty() && chunks.back().first_event > stops_.front()) {
      chunks = chunks.first(chunks.size() - 1);
    }
    std::vector<Agenda> agendas(ReadAheadDepth());
    const auto read = [&, latest_kinds = mutator_.latest_kinds()](size_t i) {
      Agenda& agenda = agendas[i % agendas.size()];
      QTR_RETURN_IF_ERROR(trace_.ReadEvents(chunks[i], agenda.batch));
      BlankEvents(options_.blanked_events, agenda.batch);
      QTR_RETURN_IF_ERROR(foresight_.last_mentions.Get(i, agenda.marks));
      agenda.Want(latest_kinds);
      return absl::OkStatus();
    };
    std::vector<ChunkFrames> frames(agendas.size());
    std::vector<std::vector<StackMark>> callers(agendas.size());
    const auto follow_calls = [&](size_t i) {
      if (marker_) marker_->Follow(agendas[i % agendas.size()], callers[i % callers.size()]);
      if (stacks_) stacks_->Follow(agendas[i % agendas.size()], frames[i % frames.size()]);
    };
    const auto replay = [&](size_t i) {
      const Agenda& agenda = agendas[i % agendas.size()];
      mutator_.Begin(agenda, frames[i % frames.size()], callers[i % callers.size()].data());
      QTR_RETURN_IF_ERROR(ReplayChunk(agenda));
      return ReportProgress(options_.progress, "Replaying",
                            static_cast<double>(i + 1) / chunks.size());
    };
    QTR_RETURN_IF_ERROR(ReadAhead(chunks.size(), read, follow_calls, replay));

    Moment end = mutator_.now();
    end.event = stopped_ ? end.event + 1 : trace_.event_count();
    if (!stopped_) {
      reaper_.SearchCycles();
      if (!stops_.empty()) Stop(end);
    }
    if (!stopped_) {
      reaper_.ReportSurvivors(end, trace_.losses().complete ? Fate::kOutlived : Fate::kUnknown);
      reporter_.Watermark(end);
    }
    QTR_RETURN_IF_ERROR(reporter_.status());
    return ReplayTotals{end, mutator_.never_born_count(), mutator_.born_twice_count(),
                        reaper_.unknown_count()};
  }

 private:
  absl::Status ReplayChunk(const Agenda& agenda) {
    const uint64_t first = agenda.batch.first_event;
    uint64_t position = first;
    for (const ThreadRun& run : agenda.batch.runs) {
      for (const uint64_t run_end = position + run.events; position < run_end && !stopped_;) {
        const uint64_t stop_after = stops_.empty() ? UINT64_MAX : stops_.back() + 1;
        const uint64_t end =
            std::min({run_end, position + Mutator::kSliceEvents, stop_after, search_at_event_});
        QTR_RETURN_IF_ERROR(mutator_.Apply(position - first, end - first, run.thread));
        position = end;
        if (position == stop_after || SearchIsDue(position)) {
          ScheduleSearch(position, reaper_.SearchCycles());
          position == stop_after ? Stop(mutator_.now()) : reporter_.Watermark(mutator_.now());
        }
        if (!reporter_.status().ok()) return reporter_.status();
      }
    }
    return absl::OkStatus();
  }

  // A search costs as much as the living objects that it meets, which the last search predicts.
  // Waiting in proportion keeps time linear, and the dead cycles within a share of the live heap.
  void ScheduleSearch(uint64_t position, uint64_t work) {
    // Few stamps keep a search within the cache.
    search_at_stamps_ = std::max<uint64_t>(work / 2, 2048);
    const uint64_t scale = std::max<uint64_t>(work, uint64_t{1} << 17);
    search_at_births_ = mutator_.birth_count() + scale;
    search_at_slots_ = graph_.slots_allocated() + 32 * scale;
    search_at_event_ =
        position + (options_.cycle_search_period != 0 ? options_.cycle_search_period : 128 * scale);
  }

  bool SearchIsDue(uint64_t position) const {
    return position >= search_at_event_ || reaper_.stamp_count() >= search_at_stamps_ ||
           mutator_.birth_count() >= search_at_births_ ||
           graph_.slots_allocated() >= search_at_slots_;
  }

  void Stop(const Moment& at) {
    reporter_.Watermark(at);
    HeapGraph heap = CaptureHeap(graph_, mutator_.KnownRoots(), at);
    reporter_.Tell([&](ReplayObserver& to) { return to.OnHeap(heap); });
    stops_.pop_back();
    stopped_ = options_.end_at_last_stop && stops_.empty();
  }

  const TraceReader& trace_;
  const Foresight& foresight_;
  const ReplayOptions& options_;
  ObjectGraph graph_;
  Reporter reporter_;
  Reaper reaper_;
  Mutator mutator_;
  std::optional<CallStacks> stacks_;
  std::optional<BirthTagger<MarkFold>> marker_;
  std::vector<uint64_t> stops_;  // The next is last.
  bool stopped_ = false;
  uint64_t search_at_event_ = 0;
  uint64_t search_at_births_ = 0;
  uint64_t search_at_slots_ = 0;
  uint64_t search_at_stamps_ = 0;
};

}  // namespace

absl::StatusOr<ReplayTotals> Replay(const TraceReader& trace,
                                    std::span<ReplayObserver* const> observers,
                                    const ReplayOptions& options) {
  const auto tags_frames = [](const ReplayObserver* observer) {
    return observer->hooks().tag_frame != nullptr;
  };
  if (std::ranges::count_if(observers, tags_frames) > 1) {
    return absl::InvalidArgumentError("only one observer of a replay may set Hooks::tag_frame");
  }
  const Definitions& defined = trace.definitions();
  if (options.marks != nullptr && (options.marks->call_sites.size() != defined.call_sites.size() ||
                                   options.marks->methods.size() != defined.methods.size())) {
    return absl::InvalidArgumentError("ReplayOptions::marks are those of another trace");
  }
  try {
    if (!options.blanked_events.empty()) {
      QTR_ASSIGN_OR_RETURN(const Foresight foresight,
                           LookAhead(trace, options.progress, options.blanked_events));
      return Replayer(trace, foresight, observers, options).Run();
    }
    ReplayCache own_cache;
    ReplayCache& cache = options.cache != nullptr ? *options.cache : own_cache;
    QTR_ASSIGN_OR_RETURN(const Foresight* foresight,
                         ReplayCache::State::Get(cache, trace, options.progress));
    return Replayer(trace, *foresight, observers, options).Run();
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError(
        "out of memory; a replay needs about three times the program's live heap");
  }
}

absl::StatusOr<HeapGraph> HeapAt(const TraceReader& trace, uint64_t position,
                                 const Progress& progress, ReplayCache* cache,
                                 const FrameMarks* marks) {
  struct Keeper final : ReplayObserver {
    absl::Status OnHeap(HeapGraph& heap) override {
      kept = std::move(heap);
      return absl::OkStatus();
    }
    HeapGraph kept;
  } keeper;
  const ReplayOptions options{.progress = progress,
                              .cache = cache,
                              .marks = marks,
                              .stops = {position},
                              .end_at_last_stop = true};
  QTR_RETURN_IF_ERROR(Replay(trace, keeper, options).status());
  return std::move(keeper.kept);
}

}  // namespace qtrtrace
