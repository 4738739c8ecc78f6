// Any object of a cycle could be the one that a frame holds. This chooses the one that the
// snapshots around show in a frame, or else the one let go of last.
#pragma once

#include <cstdint>
#include <tuple>
#include <vector>

#include "absl/status/statusor.h"
#include "qtrtrace/heap_graph.h"
#include "qtrtrace/trace_reader.h"

namespace qtrtrace::frames {

// An object that may be the one that a frame holds, and what speaks for it.
struct Candidate {
  auto merit() const {
    return std::tuple((before != nullptr ? 1 : 0) + (after != nullptr ? 2 : 0), last_mention);
  }

  uint32_t node = 0;
  uint32_t root = 0;  // Index into HeapGraph::roots.
  uint32_t thread = kNoIndex;
  uint64_t last_mention = 0;  // Up to the next snapshot.
  bool is_dead = false;       // Its handle has passed to another.
  const FrameRoot* before = nullptr;
  const FrameRoot* after = nullptr;
};

struct NextSnapshot {
  uint32_t number = kNoIndex;  // If there is none.
  bool is_now = false;         // The program does nothing before it.
};

// It may be moved but not copied, as its candidates point into its lists.
struct Choice {
  Choice() = default;
  Choice(Choice&&) = default;

  std::vector<Candidate> chosen;  // One for each frame root.
  NextSnapshot next;
  std::vector<FrameRoot> before;
  std::vector<FrameRoot> after;
};

absl::StatusOr<Choice> ChooseRoots(const TraceReader& trace, const HeapGraph& heap);

}  // namespace qtrtrace::frames
