#pragma once

#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/status/status.h"
#include "qtrtrace/replay.h"
#include "replay/engine/agenda.h"
#include "replay/engine/call_stacks.h"
#include "replay/engine/foresight/foresight.h"
#include "replay/engine/graph/object_graph.h"
#include "replay/engine/reaper.h"
#include "replay/engine/reporter.h"

namespace qtrtrace {

// The forward pass: applies events to the graph, as the program did to its heap.
class Mutator final : public ReplayState {
 public:
  // The most events that one Apply takes.
  static constexpr uint32_t kSliceEvents = 2048;

  Mutator(const Definitions& definitions, const Foresight& foresight,
          std::span<ReplayObserver* const> observers, ObjectGraph& graph, Reporter& reporter,
          Reaper& reaper);

  // All must outlast the calls to Apply, which takes the events in order. `frames` is read only if
  // an observer wants them, and `callers`, one for each birth, only if the graph keeps them.
  void Begin(const Agenda& agenda, const ChunkFrames& frames, const StackMark* callers);
  absl::Status Apply(uint32_t begin, uint32_t end, uint32_t thread);

  // Explicit roots, then the VM's roots at the last snapshot. A node is an ObjectIndex.
  std::vector<HeapGraph::Root> KnownRoots();
  // For Agenda::Want.
  uint32_t latest_kinds() const { return hooked_kinds_ & ~task_kinds_; }
  uint64_t birth_count() const { return birth_count_; }
  uint64_t never_born_count() const { return never_born_count_; }
  uint64_t born_twice_count() const { return born_twice_count_; }

  const WallClock& wall_clock() const override { return foresight_.wall_clock; }
  Moment end() const override { return foresight_.end; }
  Moment now() const override { return now_; }
  AllocatingFrame FrameOf(ObjectIndex object) const override { return frames_.Of(object); }
  Object Describe(ObjectIndex object) const override;

 private:
  struct Held {
    Handle handle;
    uint64_t seen;  // The position of its kHeld event.
    RootKind kind;
  };

  // Apply inlines all that is not marked otherwise.
  void Perform(const Task& task);
  void PerformBirth(const Task& task, uint32_t length);
  void PerformStore(const Task& task, uint32_t slot);
  void PerformOther(const Task& task);
  [[gnu::noinline]] void PerformCopy(const Task& task);
  [[gnu::noinline]] void PerformDeath(ObjectIndex object);
  [[gnu::noinline]] void PerformRare(const Task& task, ObjectIndex first);
  void PerformHeld(ObjectIndex index, RootKind root);
  void NotifyEvent(const Task& task, ObjectIndex first, ObjectIndex second);
  [[gnu::noinline]] void CallEventHooks(const Task& task, ObjectIndex first, ObjectIndex second);

  [[gnu::noinline]] void Refuse(const char* fault);

  ObjectIndex Resolve(Handle handle);
  [[gnu::noinline]] ObjectIndex AddUnborn(Handle handle);
  ObjectIndex Bear(Handle handle, uint32_t site, uint32_t length);
  [[gnu::noinline]] ObjectIndex BearNamed(ObjectIndex index);
  [[gnu::noinline]] void AttachWeakSlotAndClass(ObjectIndex index, const SiteFacts& site);

  bool Write(ObjectIndex holder, uint32_t slot, ObjectIndex value);
  ObjectIndex Exchange(ObjectIndex holder, uint32_t slot, ObjectIndex value);
  bool IsWeak(const Node& node, uint32_t slot) const;
  [[gnu::noinline]] void WriteWeak(ObjectIndex holder, uint32_t slot, ObjectIndex value);
  [[gnu::noinline]] bool MakeRoom(Node& node, uint64_t slot_count);
  void Copy(ObjectIndex source, ObjectIndex target, const uint32_t* numbers);
  [[gnu::noinline]] void NotifyStore(Store store);

  Blow BlowTo(ObjectIndex key, Cause cause);
  void DropFromSlot(ObjectIndex value, ObjectIndex holder, uint32_t slot);
  void PassLastMention(ObjectIndex index, Cause cause);
  void Release(ObjectIndex index, Cause cause);
  void Unroot(ObjectIndex index, RootKind kind);
  void Recycle();

  const Foresight& foresight_;
  ObjectGraph& graph_;
  Reporter& reporter_;
  Reaper& reaper_;
  const bool deaths_stated_;

  KnownFrames frames_;
  const bool knows_frames_;
  uint32_t task_kinds_ = ~kPassiveKinds | kNumberedKinds;  // Never skipped.
  uint32_t hooked_kinds_ = 0;
  std::vector<std::pair<ReplayObserver*, uint32_t>> event_observers_;  // With their kinds.
  std::vector<ReplayObserver*> store_observers_;

  const Agenda* agenda_ = nullptr;
  Cursor cursor_;
  const uint32_t* number_ = nullptr;    // The first of the current event.
  const StackMark* callers_ = nullptr;  // Of the next birth.
  uint64_t ticks_before_chunk_ = 0;
  Moment now_;
  uint32_t thread_ = 0;
  absl::Status status_;

  absl::flat_hash_map<std::pair<ObjectIndex, RootKind>, uint32_t> root_counts_;
  std::vector<Held> held_;                    // By the last snapshot.
  std::vector<Held> next_held_;               // Since then.
  absl::flat_hash_set<ObjectIndex> expired_;  // Unborn, and past their last mention.
  uint64_t birth_count_ = 0;
  uint64_t never_born_count_ = 0;
  uint64_t born_twice_count_ = 0;

  std::vector<Task> tasks_ = std::vector<Task>(kSliceEvents);
  std::vector<ObjectIndex> copied_;
};

}  // namespace qtrtrace
