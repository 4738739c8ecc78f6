// Rebuilds the heap from a trace and reports each object's birth and death, in memory that follows
// the live heap.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "qtrtrace/api.h"
#include "qtrtrace/heap_graph.h"
#include "qtrtrace/lifetime.h"
#include "qtrtrace/progress.h"
#include "qtrtrace/trace_reader.h"
#include "qtrtrace/wall_clock.h"

namespace qtrtrace {

// The frame that ran an object's `new`, not its constructor. An object that the VM made has none,
// which is given as the default.
struct AllocatingFrame {
  uint64_t id = UINT64_MAX;  // The position of its first birth.
  // The position at which it is left. Until the replay nears that, it reads as the default.
  uint64_t exit = UINT64_MAX;
  uint64_t tag = 0;  // From Hooks::tag_frame.
};

// A running replay, as observers may see it from OnStart until Replay returns.
class QTR_API ReplayState {
 public:
  virtual ~ReplayState() = default;

  // For the whole trace, from the start.
  virtual const WallClock& wall_clock() const = 0;
  virtual Moment end() const = 0;
  // Needs Hooks::frames. From the object's birth until the OnDeaths call that reports it returns.
  virtual AllocatingFrame FrameOf(ObjectIndex object) const = 0;

  // Only within per-event hooks.
  virtual Moment now() const = 0;
  virtual Object Describe(ObjectIndex object) const = 0;
};

// One slot being written, by a store or as part of a copy.
struct Store {
  uint32_t thread = 0;
  ObjectIndex holder = 0;
  uint32_t slot = 0;
  ObjectIndex old_value = 0;  // Always 0 for a weak slot.
  ObjectIndex value = 0;
  bool weak = false;
};

// What an observer wants beyond births and deaths. A replay does only what some observer wants.
struct Hooks {
  uint32_t events = 0;  // A KindMask for OnEvent.
  // Further kinds for OnEvent, which may skip one whose object a later one of these kinds names.
  uint32_t latest_events = 0;
  bool stores = false;  // OnStore.
  // ReplayState::FrameOf and Death::method. An exit that the trace lacks is made up when an outer
  // frame exits or catches, or the thread ends; an exit without an entry is dropped.
  bool frames = false;

  // Gives a frame a number of your own, such as its calling context, from its caller's (0 for the
  // outermost). It implies `frames`, and Replay fails if two observers set it. It runs ahead of the
  // replay, on other threads but one at a time, so other hooks must not touch what it changes.
  std::function<uint64_t(uint64_t caller_tag, uint32_t method)> tag_frame;
  // Tags each frame as it is entered, which gives Death::frame_tag. Otherwise a frame is tagged
  // only once it or a callee allocates, which is much faster.
  bool tags_every_frame = false;
};

// Every call comes on the thread that called Replay. An error ends the replay and is returned.
class QTR_API ReplayObserver {
 public:
  virtual ~ReplayObserver() = default;

  virtual Hooks hooks() const { return {}; }
  virtual void OnStart(const ReplayState& /*state*/) {}

  // In order of time. An object's birth is reported before its death.
  virtual absl::Status OnBirths(std::span<const Object> /*births*/) { return absl::OkStatus(); }
  // Every object is reported once; survivors come last. Dead cycles are found late, so between two
  // watermarks come first the prompt deaths, in order of time, then the late ones, in order of
  // time. LifeOrder merges them.
  virtual absl::Status OnDeaths(std::span<const Death> /*deaths*/) { return absl::OkStatus(); }
  // Every birth and death up to and including `moment` has been reported, and no later one. Their
  // number between watermarks follows the live heap. The last watermark follows the survivors.
  virtual absl::Status OnWatermark(const Moment& /*moment*/) { return absl::OkStatus(); }
  // Follows a watermark at each of ReplayOptions::stops. The last observer may move from `heap`.
  virtual absl::Status OnHeap(HeapGraph& /*heap*/) { return absl::OkStatus(); }

  // The per-event hooks run ahead of the batches above. An object that a racing thread names
  // before its birth already has its index, but Describe gives it the site and type kNoIndex.

  // After the event's stores. `first` and `second` stand for event.objects.
  virtual void OnEvent(const Event& /*event*/, ObjectIndex /*first*/, ObjectIndex /*second*/) {}
  // Before the slot changes, also if it keeps its value.
  virtual void OnStore(const Store& /*store*/) {}
};

// Keeps what a replay learns in its first read, so that further replays of that trace skip it.
// Given another trace, it starts afresh.
class ReplayCache {
 public:
  struct State;  // Only the engine knows it.

 private:
  std::shared_ptr<const State> state_;
};

// A mark for each frame that a trace's stacks, or else its calls, can have.
struct FrameMarks {
  std::vector<StackMark> call_sites;
  std::vector<StackMark> methods;
};

struct ReplayOptions {
  Progress progress;
  ReplayCache* cache = nullptr;
  // From Lines::marks. Without them no stack is followed, and Object::callers is 0.
  const FrameMarks* marks = nullptr;
  // Event positions after which OnHeap is called, once for each distinct one. A position past the
  // last event means the end of the trace, where the heap holds the survivors.
  std::vector<uint64_t> stops;
  // Ends the replay after the last stop, with no word of the objects then alive.
  bool end_at_last_stop = false;
  // If not 0, looks for dead cycles every so many events. Lifetimes do not depend on it.
  uint64_t cycle_search_period = 0;
  // Ascending positions of events to replay as if they named only null. `cache` is then not used.
  std::vector<uint64_t> blanked_events;
};

struct ReplayTotals {
  Moment end;               // Its `event` is the number of events replayed.
  uint64_t never_born = 0;  // Objects that events name but that have no birth. None is reported.
  uint64_t born_twice = 0;  // Births that took a handle with no kRecycle since its last birth.
  uint64_t unknown = 0;     // Objects reported with Fate::kUnknown.
};

// Reads the trace twice, and keeps about a bit an event in a temporary file if it is long.
QTR_API absl::StatusOr<ReplayTotals> Replay(const TraceReader& trace,
                                            std::span<ReplayObserver* const> observers,
                                            const ReplayOptions& options = {});

inline absl::StatusOr<ReplayTotals> Replay(const TraceReader& trace, ReplayObserver& observer,
                                           const ReplayOptions& options = {}) {
  ReplayObserver* const only = &observer;
  return Replay(trace, std::span(&only, 1), options);
}

// The live heap just after the event at `position`.
QTR_API absl::StatusOr<HeapGraph> HeapAt(const TraceReader& trace, uint64_t position,
                                         const Progress& progress = {},
                                         ReplayCache* cache = nullptr,
                                         const FrameMarks* marks = nullptr);

}  // namespace qtrtrace
