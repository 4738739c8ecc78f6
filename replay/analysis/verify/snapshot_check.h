// Compares the JVM's own heap with the replayed one.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "qtrtrace/heap_graph.h"
#include "qtrtrace/trace_reader.h"

namespace qtrtrace {

struct Discrepancy {
  enum Kind : uint8_t { kNotAlive, kWrongType, kWrongSlot, kNotInJvm };

  Kind kind = kNotAlive;
  Handle object = 0;
  uint32_t type = 0;  // As the JVM has it, if it does.
  uint32_t slot = 0;
  Handle in_jvm = 0;
  Handle in_replay = 0;
};

// Why an object may be alive in the replay although the snapshot lacks it. Each covers what such an
// object reaches as well.
enum UnlistedRule : uint8_t {
  kLinkedByVm,     // It is a class that the VM holds, or a class's resolved constant.
  kBehindSkipped,  // A slot that cannot be compared holds it.
  kFetchedLater,   // A weak slot names it, and so does a later event.
  kInterned,       // It is a string that a later event names, as the VM's table may keep it.
  kArgument,       // A later event names it. JVMTI omits the arguments of some calls under way.
  kUnlistedRuleCount,
};

struct SnapshotCheck {
  uint32_t snapshot = 0;
  uint64_t position = 0;  // Events from here on are not in the heap that was compared.
  uint64_t objects = 0;
  uint64_t edges = 0;
  uint64_t skipped = 0;
  uint64_t unlisted = 0;  // Alive in the replay, but not in the snapshot.
  // The others are behind a discrepancy.
  std::array<uint64_t, kUnlistedRuleCount> explained{};
  std::vector<Discrepancy> discrepancies;
};

// Fills in all but `snapshot` and `position`. A weak slot whose target has died is a discrepancy
// here, as the heap does not have it. `rooted` has the objects that events have made roots, other
// than as classes.
absl::Status CheckSnapshot(const TraceReader& trace, const HeapGraph& heap,
                           const absl::flat_hash_set<Handle>& rooted, SnapshotCheck& check);

}  // namespace qtrtrace
