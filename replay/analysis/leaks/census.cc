#include "replay/analysis/leaks/census.h"

#include <algorithm>

#include "replay/analysis/heap/collectable.h"

namespace qtrtrace {

CensusTaker::CensusTaker(const Definitions& definitions, const Suspects& suspects,
                         const RootPaths& paths, const NativeMemory& native)
    : definitions_(definitions),
      suspects_(suspects),
      native_(native),
      root_suspects_(definitions.sites.size(), kNoIndex),
      censuses_(suspects.count) {
  for (uint32_t node = 0; node < suspects.of_node.size(); ++node) {
    const uint32_t suspect = suspects.of_node[node];
    if (suspect == kNoIndex) continue;
    const Referrer edge = paths.last_edge(node);
    if (edge.holder == kNoIndex) {
      root_suspects_[suspects.heap.objects[node].site] = suspect;
    } else if (suspects.of_node[edge.holder] != suspect) {
      entrances_.push_back({edge, suspect});
    }
  }
  std::ranges::stable_sort(entrances_, {}, [](const Entrance& e) { return e.edge.holder; });
}

std::vector<uint32_t> CensusTaker::Divide(const HeapGraph& heap,
                                          const std::vector<bool>& collectable) const {
  std::vector<uint32_t> of_node(heap.objects.size(), kNoIndex);
  std::vector<bool> settled = collectable;
  std::vector<Entrance> entrances;
  std::vector<uint32_t> reached;
  // Both heaps are in order of birth.
  const std::vector<Object>& last = suspects_.heap.objects;
  auto entrance = entrances_.begin();
  for (uint32_t node = 0, later = 0; node < heap.objects.size(); ++node) {
    const uint64_t birth = heap.objects[node].birth.event;
    while (later < last.size() && last[later].birth.event < birth) ++later;
    if (later == last.size() || last[later].birth.event != birth) continue;
    settled[node] = true;
    of_node[node] = suspects_.of_node[later];
    if (of_node[node] != kNoIndex) reached.push_back(node);
    for (; entrance != entrances_.end() && entrance->edge.holder <= later; ++entrance) {
      if (entrance->edge.holder != later) continue;
      entrances.push_back({{node, entrance->edge.slot}, entrance->suspect});
    }
  }

  const auto claim = [&](uint32_t node, uint32_t suspect) {
    if (settled[node] || suspect == kNoIndex) return;
    settled[node] = true;
    of_node[node] = suspect;
    reached.push_back(node);
  };
  for (const auto& [edge, suspect] : entrances) {
    for (const HeapGraph::Edge& found : std::ranges::equal_range(
             heap.Referents(edge.holder), edge.slot, {}, &HeapGraph::Edge::slot)) {
      claim(found.target, suspect);
    }
  }
  for (const HeapGraph::Root& root : heap.roots) {
    claim(root.node, root_suspects_[heap.objects[root.node].site]);
  }
  // Indexed, as `claim` adds to it.
  for (size_t next = 0; next != reached.size();) {
    const uint32_t node = reached[next++];
    for (const HeapGraph::Edge& edge : heap.Referents(node)) claim(edge.target, of_node[node]);
  }
  return of_node;
}

absl::Status CensusTaker::OnHeap(HeapGraph& heap) {
  Take(heap, native_.BlocksIn(heap));
  return absl::OkStatus();
}

void CensusTaker::Take(const HeapGraph& heap, std::span<const NativeMemory::Block> blocks) {
  const std::vector<bool> collectable = FindCollectable(heap, definitions_);
  const std::vector<uint32_t> of_node = Divide(heap, collectable);
  for (std::vector<Census>& series : censuses_) series.push_back({suspects_.TimeOf(heap.at.bytes)});

  std::vector<uint32_t> tables(suspects_.count, kNoIndex);  // The largest reference array of each.
  for (uint32_t node = 0; node < heap.objects.size(); ++node) {
    const Object& object = heap.objects[node];
    if (of_node[node] == kNoIndex || !Counts(suspects_.filter, object)) continue;
    Census& census = censuses_[of_node[node]].back();
    census.bytes += object.size;
    if (object.length == 0) continue;
    const TypeKind kind = definitions_.types[object.type].kind;
    uint32_t& table = tables[of_node[node]];
    if (kind == TypeKind::kPrimitiveArray && object.size > census.buffer_bytes) {
      census.buffer_bytes = object.size;
      census.buffer_birth = suspects_.TimeOf(object.birth.bytes);
    } else if (kind == TypeKind::kReferenceArray &&
               (table == kNoIndex || object.size > heap.objects[table].size)) {
      table = node;
    }
  }
  // A table grows in leaps, so only its slots in use count.
  for (const uint32_t node : tables) {
    if (node == kNoIndex) continue;
    const Object& table = heap.objects[node];
    censuses_[of_node[node]].back().table_birth = suspects_.TimeOf(table.birth.bytes);
    const uint64_t used = std::ranges::count_if(
        heap.Referents(node),
        [&](const HeapGraph::Edge& edge) { return !collectable[edge.target]; });
    censuses_[of_node[node]].back().bytes -=
        (table.length - std::min<uint64_t>(used, table.length)) *
        definitions_.types[table.type].element_size;
  }
  for (const NativeMemory::Block& block : blocks) {
    const uint32_t suspect =
        block.node == kNoIndex ? suspects_.of_lost_blocks : of_node[block.node];
    if (suspect == kNoIndex || !Counts(suspects_.filter, block.owner)) continue;
    for (const NativeMemory::Piece& piece : block.pieces) {
      censuses_[suspect].back().bytes += piece.bytes;
    }
  }
}

}  // namespace qtrtrace
