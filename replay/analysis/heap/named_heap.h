// The heap at a moment, with all that it takes to say who holds what.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "qtrtrace/command.h"
#include "qtrtrace/heap_names.h"
#include "qtrtrace/lines.h"
#include "replay/analysis/heap/frame_holds.h"
#include "replay/analysis/heap/steps.h"

namespace qtrtrace {

// The running threads, by the index of their object.
using ThreadObjects = absl::flat_hash_map<ObjectIndex, uint32_t>;

class NamedHeap {
 public:
  // `other` observes the replay too, which ends at that position.
  static absl::StatusOr<std::unique_ptr<NamedHeap>> At(CommandContext& context, uint64_t position,
                                                       ReplayObserver* other = nullptr);

  NamedHeap(const Definitions& definitions, const Lines& lines, HeapGraph graph,
            ThreadObjects threads, absl::flat_hash_map<uint32_t, FrameHold> holds);
  NamedHeap(const NamedHeap&) = delete;
  NamedHeap& operator=(const NamedHeap&) = delete;

  const HeapGraph& graph() const { return graph_; }
  const HeapNames& names() const { return names_; }
  // They avoid what only awaits the collector.
  const RootPaths& paths() const { return paths_; }
  Steps& steps() { return steps_; }
  const Lines& lines() const { return lines_; }

  const std::string& Line(uint32_t node) const {
    return lines_.Name(lines_.Of(graph_.objects[node]));
  }
  bool IsUsers(std::string_view class_name) const {
    return own_classes_.contains(std::string(class_name));
  }

  // Null unless the node is a frame root.
  const FrameHold* HoldOf(uint32_t node) const;
  // The running thread whose object the node is, or kNoIndex.
  uint32_t ThreadOf(uint32_t node) const;
  // `thread main`, for the thread that the node's path starts from.
  std::string ThreadAbove(uint32_t node) const;
  // Of a root, or of a thread-local's value: `thread main`, `App.run:12, variable rows, thread
  // main`, `App.BUFFER of thread main`. A guess ends in `(guess)`. Nothing for other nodes.
  std::optional<std::string> RootName(uint32_t node);

 private:
  std::string ThreadName(uint32_t thread) const;

  const Lines& lines_;
  HeapGraph graph_;
  ThreadObjects threads_;
  absl::flat_hash_map<uint32_t, FrameHold> holds_;
  HeapNames names_;
  RootPaths paths_;
  Steps steps_;
  absl::flat_hash_set<std::string> own_classes_;
};

// Keeps the heap of a replay's stop. It must be the last observer, and be made before the replay.
class HeapKeeper final : public ReplayObserver {
 public:
  explicit HeapKeeper(CommandContext& context) : trace_(context.trace()), lines_(context.lines()) {}

  Hooks hooks() const override {
    return {.events = KindMask({EventKind::kThreadStart, EventKind::kThreadEnd})};
  }
  void OnEvent(const Event& event, ObjectIndex object, ObjectIndex second) override;
  absl::Status OnHeap(HeapGraph& heap) override;

  bool has_heap() const { return heap_.has_value(); }
  absl::StatusOr<std::unique_ptr<NamedHeap>> Take();

 private:
  const TraceReader& trace_;
  const Lines& lines_;
  ThreadObjects threads_;
  std::optional<HeapGraph> heap_;
};

}  // namespace qtrtrace
