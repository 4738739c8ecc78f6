// A trace says which frames hold what only at its snapshots. This infers it for other moments.
#pragma once

#include <cstdint>
#include <string>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "qtrtrace/heap_graph.h"
#include "qtrtrace/trace_reader.h"

namespace qtrtrace {

struct FrameHold {
  uint32_t thread = kNoIndex;
  uint32_t call_site = kNoIndex;
  std::string variable;
  // False if a snapshot of that very moment shows it, or those on both sides agree.
  bool is_guess = true;
};

// By the node of each frame root. It first moves the roots to where LikeliestRoots has them.
absl::StatusOr<absl::flat_hash_map<uint32_t, FrameHold>> InferFrameHolds(const TraceReader& trace,
                                                                         HeapGraph& heap);

}  // namespace qtrtrace
