#include "replay/analysis/heap/collectable.h"

#include <algorithm>
#include <cstdint>
#include <string>

namespace qtrtrace {
namespace {

enum class Dropped : uint8_t { kNever, kAlways, kWithItsReferent, kWithItsReferentIfQueued };

Dropped WhenDropped(const Type& type) {
  if (std::ranges::count(type.fields, "java.lang.ref.Reference.referent") == 0) {
    return Dropped::kNever;
  }
  const auto is_of_cleaner = [](const std::string& field) {
    return field.starts_with("jdk.internal.ref.") || field.starts_with("sun.misc.Cleaner.");
  };
  if (type.weak_slot == kNoIndex || std::ranges::any_of(type.fields, is_of_cleaner)) {
    return Dropped::kAlways;
  }
  return type.name == "java.lang.ThreadLocal$ThreadLocalMap$Entry"
             ? Dropped::kWithItsReferent
             : Dropped::kWithItsReferentIfQueued;
}

// Then the next collection tells its owner to drop it.
bool HasQueue(const HeapGraph& heap, const Definitions& definitions, uint32_t node) {
  const Type& type = definitions.types[heap.objects[node].type];
  return std::ranges::any_of(heap.Referents(node), [&](const HeapGraph::Edge& edge) {
    return edge.slot < type.fields.size() &&
           type.fields[edge.slot] == "java.lang.ref.Reference.queue" &&
           definitions.types[heap.objects[edge.target].type].name !=
               "java.lang.ref.ReferenceQueue$Null";
  });
}

// A weak map may be an ordinary one whose keys are weak references with a queue.
void DropEntriesOfDeadKeys(const HeapGraph& heap, const Definitions& definitions,
                           std::vector<bool>& collectable) {
  std::vector<uint32_t> key_slots;
  key_slots.reserve(definitions.types.size());
  for (const Type& type : definitions.types) {
    const auto key = std::ranges::find_if(type.fields, [](const std::string& field) {
      return field.starts_with("java.util.") && field.ends_with("HashMap$Node.key");
    });
    key_slots.push_back(key == type.fields.end() ? kNoIndex : key - type.fields.begin());
  }
  for (uint32_t node = 0; node < heap.objects.size(); ++node) {
    const uint32_t slot = key_slots[heap.objects[node].type];
    if (slot == kNoIndex) continue;
    for (const HeapGraph::Edge& edge : heap.Referents(node)) {
      if (edge.slot != slot || !collectable[edge.target]) continue;
      collectable[node] = definitions.types[heap.objects[edge.target].type].weak_slot != kNoIndex;
    }
  }
}

}  // namespace

std::vector<bool> FindCollectable(const HeapGraph& heap, const Definitions& definitions) {
  std::vector<Dropped> by_type;
  by_type.reserve(definitions.types.size());
  for (const Type& type : definitions.types) by_type.push_back(WhenDropped(type));

  std::vector<bool> collectable(heap.objects.size());
  for (uint32_t node = 0; node < heap.objects.size(); ++node) {
    const Dropped dropped = by_type[heap.objects[node].type];
    if (dropped == Dropped::kNever) continue;
    collectable[node] =
        dropped == Dropped::kAlways ||
        (!std::ranges::binary_search(heap.weak_edges, node, {}, &HeapGraph::WeakEdge::holder) &&
         (dropped == Dropped::kWithItsReferent || HasQueue(heap, definitions, node)));
  }
  DropEntriesOfDeadKeys(heap, definitions, collectable);
  return collectable;
}

}  // namespace qtrtrace
