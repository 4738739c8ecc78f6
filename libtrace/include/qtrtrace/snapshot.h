// The JVM's own heap at a kSnapshot event, kept to check the replay against.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "qtrtrace/events.h"

namespace qtrtrace {

// Stands for a slot that cannot be compared: the collector writes it, or a store was under way.
inline constexpr Handle kSkippedSlot = UINT32_MAX;

// Some of the strongly reachable objects. All parts of a snapshot precede the chunk that holds its
// event. A snapshot without parts has only roots.
struct SnapshotPart {
  uint32_t snapshot = 0;  // The operand of the kSnapshot event.
  std::vector<Handle> objects;
  std::vector<uint32_t> types;
  std::vector<uint32_t> slot_counts;  // The replay may know further slots of a class object.
  std::vector<Handle> slots;          // Of all the objects, one after the other.
};

// A frame that held an object at a snapshot. They precede the chunk that holds its event too.
struct FrameRoot {
  Handle object = 0;
  uint32_t call_site = 0;
  uint64_t java_thread_id = 0;  // Thread::java_id, or 0 if unknown.
  std::string variable;  // Empty if the class does not name it, or it is on the operand stack.

  bool operator==(const FrameRoot&) const = default;
};

}  // namespace qtrtrace
