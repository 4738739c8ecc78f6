#include "replay/analysis/leaks/census.h"

#include <algorithm>
#include <ranges>
#include <utility>

#include "absl/container/flat_hash_set.h"
#include "replay/analysis/heap/collectable.h"

namespace qtrtrace {

CensusTaker::CensusTaker(const Definitions& definitions, const Suspects& suspects,
                         const RootPaths& paths, const NativeMemory& native)
    : definitions_(definitions),
      suspects_(suspects),
      native_(native),
      root_suspects_(definitions.sites.size(), kNoIndex),
      last_weights_(suspects.of_node.size()),
      last_bytes_(suspects.count),
      censuses_(suspects.count),
      later_(suspects.count) {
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
  for (const uint32_t node : paths.firmly_held() | std::views::reverse) {
    const uint32_t suspect = suspects.of_node[node];
    if (suspect == kNoIndex) continue;
    const uint32_t holder = paths.last_edge(node).holder;
    const bool is_inside = holder != kNoIndex && suspects.of_node[holder] == suspect;
    Weigh(suspects.heap, node, is_inside ? holder : kNoIndex, last_weights_);
    last_bytes_[suspect] += suspects.heap.objects[node].size;
  }
}

// Completes a node's weight and adds it to its holder's, so nodes must come before their holders.
void CensusTaker::Weigh(const HeapGraph& heap, uint32_t node, uint32_t holder,
                        std::vector<uint64_t>& weights) const {
  const Object& object = heap.objects[node];
  if (Counts(suspects_.filter, object)) weights[node] += object.size;
  // The rest of a list does not come with one of its links.
  if (holder != kNoIndex && heap.objects[holder].type != object.type)
    weights[holder] += weights[node];
}

void CensusTaker::CountShared(const HeapGraph& heap, const Division& division,
                              std::span<Census> censuses) const {
  // What weighs more than one of so many is the other structure itself, and not an element.
  constexpr uint64_t kLeastElements = 16;
  absl::flat_hash_set<std::pair<uint32_t, uint32_t>> counted;  // Suspect and node.
  for (uint32_t node = 0; node < heap.objects.size(); ++node) {
    const uint32_t suspect = division.of_node[node];
    if (suspect == kNoIndex) continue;
    for (const HeapGraph::Edge& edge : heap.Referents(node)) {
      const uint32_t owner = division.of_node[edge.target];
      if (owner == kNoIndex || owner == suspect) continue;
      const uint64_t weight = division.weights[edge.target];
      if (weight <= last_bytes_[owner] / kLeastElements &&
          counted.emplace(suspect, edge.target).second) {
        censuses[suspect].shared_bytes += weight;
      }
    }
  }
}

CensusTaker::Division CensusTaker::Divide(const HeapGraph& heap,
                                          const std::vector<bool>& collectable) const {
  std::vector<uint32_t> of_node(heap.objects.size(), kNoIndex);
  std::vector<uint64_t> weights(heap.objects.size());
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
    weights[node] = last_weights_[later];
    settled[node] = true;
    of_node[node] = suspects_.of_node[later];
    if (of_node[node] != kNoIndex) reached.push_back(node);
    for (; entrance != entrances_.end() && entrance->edge.holder <= later; ++entrance) {
      if (entrance->edge.holder != later) continue;
      entrances.push_back({{node, entrance->edge.slot}, entrance->suspect});
    }
  }

  const size_t lasting = reached.size();
  std::vector<uint32_t> claimed_through;  // For the others, a holder that does not last either.
  const auto claim = [&](uint32_t node, uint32_t suspect, uint32_t holder = kNoIndex) {
    if (settled[node] || suspect == kNoIndex) return;
    settled[node] = true;
    of_node[node] = suspect;
    reached.push_back(node);
    claimed_through.push_back(holder);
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
    for (const HeapGraph::Edge& edge : heap.Referents(node)) {
      claim(edge.target, of_node[node], next > lasting ? node : kNoIndex);
    }
  }
  for (size_t i = claimed_through.size(); i-- > 0;) {
    Weigh(heap, reached[lasting + i], claimed_through[i], weights);
  }
  return {std::move(of_node), std::move(weights)};
}

absl::Status CensusTaker::OnHeap(HeapGraph& heap) {
  Take(heap, native_.BlocksIn(heap));
  return absl::OkStatus();
}

void CensusTaker::Take(const HeapGraph& heap, std::span<const NativeMemory::Block> blocks) {
  const std::vector<bool> collectable = FindCollectable(heap, definitions_);
  const Division division = Divide(heap, collectable);
  const std::vector<uint32_t>& of_node = division.of_node;
  std::vector<Census> censuses(suspects_.count, {suspects_.TimeOf(heap.at.bytes)});
  CountShared(heap, division, censuses);

  std::vector<uint32_t> tables(suspects_.count, kNoIndex);  // The largest reference array of each.
  for (uint32_t node = 0; node < heap.objects.size(); ++node) {
    const Object& object = heap.objects[node];
    if (of_node[node] == kNoIndex || !Counts(suspects_.filter, object)) continue;
    Census& census = censuses[of_node[node]];
    census.bytes += object.size;
    if (object.birth.event > suspects_.heap.at.event) census.late_bytes += object.size;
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
    censuses[of_node[node]].table_birth = suspects_.TimeOf(table.birth.bytes);
    const uint64_t used = std::ranges::count_if(
        heap.Referents(node),
        [&](const HeapGraph::Edge& edge) { return !collectable[edge.target]; });
    censuses[of_node[node]].bytes -= (table.length - std::min<uint64_t>(used, table.length)) *
                                     definitions_.types[table.type].element_size;
  }
  for (const NativeMemory::Block& block : blocks) {
    const uint32_t suspect =
        block.node == kNoIndex ? suspects_.of_lost_blocks : of_node[block.node];
    if (suspect == kNoIndex || !Counts(suspects_.filter, block.owner)) continue;
    for (const NativeMemory::Piece& piece : block.pieces) {
      censuses[suspect].bytes += piece.bytes;
    }
  }
  auto& series = heap.at.event > suspects_.heap.at.event ? later_ : censuses_;
  for (uint32_t suspect = 0; suspect < suspects_.count; ++suspect) {
    series[suspect].push_back(censuses[suspect]);
  }
}

}  // namespace qtrtrace
