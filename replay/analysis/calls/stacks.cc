#include "qtrtrace/stacks.h"

#include <algorithm>
#include <ranges>
#include <span>

#include "qtrtrace/status_macros.h"
#include "replay/analysis/common/pair_numbering.h"
#include "replay/engine/birth_tagger.h"

namespace qtrtrace {

struct Stacks::State {
  // Every frame that one chunk enters. Only those of the objects asked for are looked up and kept.
  struct PassingFrame {
    uint32_t caller = 0;
    uint32_t frame = 0;
    uint32_t path = kNoIndex;
  };

  struct PassingFold {
    uint32_t operator()(uint32_t caller, uint32_t frame) const {
      frames->push_back({caller, frame});
      return frames->size() - 1;
    }

    std::vector<PassingFrame>* frames;
  };

  explicit State(const TraceReader& reader)
      : trace(reader),
        source(BestCallerSource(*trace.definitions().run)),
        unread(trace.chunks(ChunkKind::kEvents)),
        tagger(trace.definitions(), source, {&passing}) {}

  absl::StatusOr<uint32_t> PathAt(uint64_t position) {
    const EventBatch& batch = agenda.batch;
    while (position >= batch.first_event + batch.size() && !unread.empty()) {
      QTR_RETURN_IF_ERROR(ReadUnmarked(trace, unread.front(), agenda));
      unread = unread.subspan(1);
      passing.assign(1, {.path = 0});
      tagger.Retag();
      tagger.Follow(agenda, tags);
      event = births = 0;
    }
    if (position < batch.first_event + event || position >= batch.first_event + batch.size()) {
      return absl::InvalidArgumentError("Stacks takes a trace's objects in order of birth");
    }
    for (; batch.first_event + event < position; ++event) {
      births += IsBirth(KindOf(batch.ops[event])) ? 1 : 0;
    }
    if (!IsBirth(KindOf(batch.ops[event]))) {
      return absl::InvalidArgumentError("Stacks was given an object of another trace");
    }
    return Keep(tags[births]);
  }

  uint32_t Keep(uint32_t innermost) {
    unkept.clear();
    for (uint32_t at = innermost; passing[at].path == kNoIndex; at = passing[at].caller) {
      unkept.push_back(at);
    }
    for (const uint32_t at : unkept | std::views::reverse) {
      passing[at].path = 1 + paths.Number(passing[passing[at].caller].path, passing[at].frame);
    }
    return passing[innermost].path;
  }

  const TraceReader& trace;
  const CallerSource source;
  std::span<const ChunkInfo> unread;
  Agenda agenda;
  std::vector<PassingFrame> passing;
  BirthTagger<PassingFold> tagger;
  std::vector<uint32_t> tags;
  size_t event = 0;   // In the chunk,
  size_t births = 0;  // and how many come before it.
  std::vector<uint32_t> unkept;
  PairNumbering<uint32_t> paths;   // A path and a frame. Path 0 is empty, and others count from 1.
  PairNumbering<uint32_t> stacks;  // A site and a path.
};

Stacks::Stacks(const TraceReader& trace) : state_(std::make_unique<State>(trace)) {}
Stacks::~Stacks() = default;

absl::StatusOr<uint32_t> Stacks::Of(const Object& object) {
  uint32_t path = 0;
  if (state_->source != CallerSource::kNone &&
      state_->trace.definitions().sites[object.site].origin == Origin::kAllocated) {
    QTR_ASSIGN_OR_RETURN(path, state_->PathAt(object.birth.event));
  }
  return state_->stacks.Number(object.site, path);
}

uint32_t Stacks::size() const { return state_->stacks.pairs().size(); }

uint32_t Stacks::SiteOf(uint32_t stack) const { return state_->stacks.pairs()[stack].first; }

std::vector<CallSite> Stacks::CallersOf(uint32_t stack) const {
  const Definitions& definitions = state_->trace.definitions();
  const bool has_calls = state_->source == CallerSource::kCalls;
  const auto [site, innermost] = state_->stacks.pairs()[stack];
  std::vector<CallSite> callers;
  for (uint32_t path = innermost; path != 0;) {
    const auto [outer, frame] = state_->paths.pairs()[path - 1];
    const bool is_site = has_calls && path == innermost && frame == definitions.sites[site].method;
    if (!is_site) callers.push_back(has_calls ? CallSite{frame} : definitions.call_sites[frame]);
    path = outer;
  }
  return callers;
}

}  // namespace qtrtrace
