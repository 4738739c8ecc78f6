#include "replay/analysis/verify/frame_check.h"

#include <algorithm>
#include <string>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "qtrtrace/status_macros.h"

namespace qtrtrace {
namespace {

struct EarlyDeathFinder final : ReplayObserver {
  absl::Status OnDeaths(std::span<const Death> deaths) override {
    for (const Death& death : deaths) {
      const auto held = last_held.find(death.object.id);
      if (held == last_held.end() || death.fate != Fate::kDied) continue;
      if (death.at.event < held->second.held_at) {
        found.push_back({held->second.snapshot, held->second.held_at, death});
      }
    }
    return absl::OkStatus();
  }

  absl::flat_hash_map<ObjectId, EarlyDeath> last_held;
  std::vector<EarlyDeath> found;
};

// A frame logs no release unless time advanced in its thread while it held the object. A snapshot
// does not say whose frame it saw, so this follows what each thread did, to tell whose it can be.
class ThreadActivity {
 public:
  // The deaths must be in order of `held_at`.
  ThreadActivity(const Definitions& definitions, std::span<const EarlyDeath> deaths)
      : definitions_(definitions), deaths_(deaths), threads_(definitions.threads.size()) {
    for (const EarlyDeath& early : deaths) last_stored_[HandleOf(early)] = 0;
  }

  void Follow(const Event& event) {
    while (at_roots_.size() < deaths_.size() &&
           deaths_[at_roots_.size()].held_at == event.position) {
      const EarlyDeath& early = deaths_[at_roots_.size()];
      const Span& thread = threads_[early.death.thread];
      at_roots_.push_back({thread.last_change > early.death.at.event,
                           thread.last_own_change > early.death.at.event,
                           last_stored_[HandleOf(early)] > early.death.object.birth.event});
    }
    // The recorder logs these, not the program.
    if (IsAmong(event.kind, KindMask({EventKind::kHeld, EventKind::kSnapshot,
                                      EventKind::kCollection, EventKind::kRecycle}))) {
      return;
    }
    Span& thread = threads_[event.thread];
    thread.first = std::min(thread.first, event.position);
    thread.last = event.position;
    if (!ChangesHeap(event.kind)) return;
    thread.last_change = event.position;
    if (IsBirth(event.kind) && MayBePartOfException(definitions_.sites[event.operand])) {
      thread.exception_parts.insert(event.objects[0]);
    } else if (IsBirth(event.kind) || !thread.exception_parts.contains(event.objects[0])) {
      thread.last_own_change = event.position;
      if (!thread.exception_parts.empty()) thread.exception_parts.clear();
    }
    if (const auto stored = last_stored_.find(event.objects[1]); stored != last_stored_.end()) {
      stored->second = event.position;
    }
  }

  // Call it after the last event.
  void Judge(FrameVerdict& verdict) const {
    for (size_t i = 0; i < at_roots_.size(); ++i) {
      if (!at_roots_[i].thread_went_on) {
        ++verdict.just_released;
      } else if (!at_roots_[i].did_more_than_throw) {
        ++verdict.throwing;
      } else if (at_roots_[i].was_stored && AnotherThreadRan(deaths_[i].death)) {
        ++verdict.shared;
      } else if (definitions_.sites[deaths_[i].death.object.site].origin == Origin::kDiscovered) {
        ++verdict.lent_by_vm;
      } else {
        verdict.mismatches.push_back(deaths_[i]);
      }
    }
  }

 private:
  struct Span {
    uint64_t first = UINT64_MAX;
    uint64_t last = 0;
    uint64_t last_change = 0;
    uint64_t last_own_change = 0;                 // Other than to make an exception.
    absl::flat_hash_set<Handle> exception_parts;  // Born since then.
  };
  struct AtRoot {
    bool thread_went_on;
    bool did_more_than_throw;
    bool was_stored;
  };

  static Handle HandleOf(const EarlyDeath& early) {
    return static_cast<Handle>(early.death.object.id);
  }

  // The exception itself, the message that the VM gives it, or its backtrace.
  bool MayBePartOfException(const Site& site) const {
    const std::vector<std::string>& fields = definitions_.types[site.type].fields;
    return site.origin == Origin::kDiscovered ||
           (!fields.empty() && fields.front().starts_with("java.lang.Throwable.")) ||
           (site.method != kNoIndex &&
            definitions_.methods[site.method].class_name == "java.lang.Throwable");
  }

  bool AnotherThreadRan(const Death& death) const {
    return std::ranges::any_of(threads_, [&](const Span& thread) {
      return &thread != &threads_[death.thread] && thread.first < death.at.event &&
             thread.last > death.object.birth.event;
    });
  }

  const Definitions& definitions_;
  std::span<const EarlyDeath> deaths_;
  std::vector<Span> threads_;
  absl::flat_hash_map<Handle, uint64_t> last_stored_;
  std::vector<AtRoot> at_roots_;  // For each of the deaths so far.
};

}  // namespace

void FrameCheck::OnEvent(const Event& event, ObjectIndex first, ObjectIndex /*second*/) {
  if (event.kind == EventKind::kSnapshot) {
    checked_ = std::exchange(seen_by_snapshots_, roots_.size());
    for (FrameRoot& root : std::span(roots_).subspan(checked_)) root.snapshot = event.operand;
  } else if (static_cast<RootKind>(event.operand) == RootKind::kFrame) {
    roots_.push_back({event.position, state_->Describe(first).id});
  }
}

absl::Status FrameCheck::OnDeaths(std::span<const Death> deaths) {
  for (const Death& death : deaths) {
    any_dies_at_root_ |=
        death.cause == Cause::kRoot &&
        std::ranges::binary_search(roots_, death.at.event, {}, &FrameRoot::position);
  }
  return absl::OkStatus();
}

absl::StatusOr<std::vector<EarlyDeath>> FrameCheck::FindEarlyDeaths(
    const CommandContext& context) const {
  EarlyDeathFinder finder;
  ReplayOptions options = {.progress = context.progress};
  for (const FrameRoot& root : std::span(roots_).first(checked_)) {
    options.blanked_events.push_back(root.position);
    finder.last_held[root.object] = {root.snapshot, root.position};
  }
  QTR_RETURN_IF_ERROR(Replay(context.trace(), finder, options).status());
  std::ranges::sort(finder.found, {}, &EarlyDeath::held_at);
  return std::move(finder.found);
}

absl::StatusOr<FrameVerdict> FrameCheck::Judge(const CommandContext& context) const {
  FrameVerdict verdict = {.checked = checked_};
  if (!any_dies_at_root_) return verdict;
  QTR_ASSIGN_OR_RETURN(const std::vector<EarlyDeath> deaths, FindEarlyDeaths(context));
  ThreadActivity activity(context.definitions(), deaths);
  QTR_RETURN_IF_ERROR(context.trace().ForEachBatch([&](const EventBatch& batch) {
    for (const Event& event : batch) activity.Follow(event);
    return ReportProgress(
        context.progress, "Checking frames",
        static_cast<double>(batch.first_event) / (context.trace().event_count() + 1));
  }));
  activity.Judge(verdict);
  return verdict;
}

}  // namespace qtrtrace
