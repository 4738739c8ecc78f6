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
  return collectable;
}

}  // namespace qtrtrace
