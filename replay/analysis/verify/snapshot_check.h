// Compares the JVM's own heap with the replayed one.
#pragma once

#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/status/statusor.h"
#include "qtrtrace/heap_graph.h"
#include "qtrtrace/trace_reader.h"

namespace qtrtrace {

struct Discrepancy {
  enum Kind : uint8_t { kNotAlive, kWrongType, kWrongSlot };

  Kind kind = kNotAlive;
  Handle object = 0;
  uint32_t type = 0;  // As the JVM has it.
  uint32_t slot = 0;
  Handle in_jvm = 0;
  Handle in_replay = 0;
};

struct SnapshotCheck {
  uint32_t snapshot = 0;
  uint64_t position = 0;  // Events from here on are not in the heap that was compared.
  uint64_t objects = 0;
  uint64_t edges = 0;
  uint64_t skipped = 0;
  uint64_t unlisted = 0;  // Alive in the replay, but not in the snapshot.
  std::vector<Discrepancy> discrepancies;
  // What the JVM has in the slots of the objects that are kNotAlive.
  absl::flat_hash_map<Handle, std::vector<Handle>> referents_of_dead;
};

// Fills in all but `snapshot` and `position`. A weak slot whose target has died is a discrepancy
// here, as the heap does not have it.
absl::Status CheckSnapshot(const TraceReader& trace, const HeapGraph& heap, SnapshotCheck& check);

}  // namespace qtrtrace
