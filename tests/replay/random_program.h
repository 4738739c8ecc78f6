// The oracle: a made-up program whose frames are known. It finds deaths by searching the whole heap
// after every event, and knows nothing of mentions, counts or stamps.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <vector>

#include "qtrtrace/heap_graph.h"
#include "tests/support/scratch_trace.h"

namespace qtrtrace {

struct TrueLife {
  uint32_t site = 0;
  uint32_t thread = 0;
  uint64_t size = 0;
  Moment birth;
  std::optional<Moment> death;
  bool in_cycle = false;
};

struct TrueHeap {
  // Each object's strong edges, by slot.
  std::map<ObjectId, std::map<uint32_t, ObjectId>> objects;
};

struct RandomRun {
  std::map<ObjectId, TrueLife> lives;
  std::map<uint64_t, TrueHeap> heaps;  // After a few events, by position.
};

// Writes the program's events to the trace, but does not finish it. Some programs end with a full
// snapshot, and most have others on the way.
RandomRun RunRandomProgram(uint64_t seed, ScratchTrace& trace);

}  // namespace qtrtrace
