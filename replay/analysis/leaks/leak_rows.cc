#include "replay/analysis/leaks/leak_rows.h"

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <tuple>
#include <utility>

namespace qtrtrace {
namespace {

constexpr uint64_t kLeastShared = 4;

// What a leak has gained in one place, from one line and site.
struct Source {
  uint64_t bytes = 0;
  uint64_t objects = 0;
  Holding example;
};
using SourceKey = std::tuple<uint32_t, uint32_t, uint32_t, uint32_t>;  // Leak, line, site, place.

// The example of a source is from its first third, as the newest objects may still be in use.
std::vector<Holding> MeasureLeaks(const LastHeap& heap, std::span<const uint32_t> leak_of,
                                  std::vector<Leak>& leaks) {
  const uint64_t end = heap.named.graph().at.bytes;
  absl::flat_hash_map<SourceKey, Source> sources;
  heap.ForEachHolding([&](const Holding& holding) {
    if (leak_of[holding.holder] == kNoIndex) return;
    Leak& leak = leaks[leak_of[holding.holder]];
    leak.live += {holding.is_native ? 0U : 1U, holding.bytes};
    if (holding.is_native) leak.native_bytes += holding.bytes;
    if (holding.birth < leak.since) return;
    const uint32_t place = holding.node == kNoIndex ? 0 : heap.holders.PlaceOf(holding.node);
    Source& source = sources[{leak_of[holding.holder], heap.named.lines().Of(*holding.object),
                              holding.object->site, place}];
    if (source.objects++ == 0 || holding.birth < leak.since + (end - leak.since) / 3) {
      source.example = holding;
    }
    source.bytes += holding.bytes;
  });

  std::vector<std::pair<SourceKey, Source>> sorted(sources.begin(), sources.end());
  std::ranges::sort(sorted, {}, &std::pair<SourceKey, Source>::first);
  for (const auto& [key, source] : sorted) {
    auto& lines = leaks[std::get<0>(key)].lines;
    if (lines.empty() || lines.back().first != std::get<1>(key)) {
      lines.emplace_back(std::get<1>(key), 0);
    }
    lines.back().second += source.bytes;
  }
  for (Leak& leak : leaks) {
    std::ranges::stable_sort(leak.lines, std::greater(), [&](const auto& line) {
      return std::pair(heap.named.lines().IsOwn(line.first), line.second);
    });
  }
  // An array that makes room for many objects is less telling than they are.
  const auto merit = [](const Source& source) {
    return source.objects > 1 ? source.bytes : source.bytes / 16;
  };
  std::vector<Source> best(leaks.size());
  for (const auto& [key, source] : sorted) {
    Source& rival = best[std::get<0>(key)];
    if (rival.objects == 0 || merit(source) > merit(rival)) rival = source;
  }
  std::vector<Holding> examples;
  examples.reserve(best.size());
  for (const Source& source : best) examples.push_back(source.example);
  return examples;
}

// Returns the place of what the holder has many of.
uint32_t NameLeak(const LastHeap& heap, const RootPath& path, Leak& leak) {
  const size_t edges = heap.holders.EdgesToElement(path, leak.holder);
  leak.name = heap.holders.Spell(path, edges);
  leak.path = heap.named.names().Summarize(path, edges);
  const HeapGraph& graph = heap.named.graph();
  const Object& root = graph.objects[path.root.node];
  if (path.root.kind == RootKind::kFrame) leak.local_since = root.birth.bytes;
  // What is young, such as a list's latest array, may soon be replaced.
  leak.witness = root.birth.event;
  for (const HeapGraph::Edge& edge : path.edges) {
    const Object& object = graph.objects[edge.target];
    const bool is_buffer = object.length != 0 && object.size > leak.live.bytes / 4;
    if (!is_buffer && object.birth.bytes < std::midpoint(leak.since, graph.at.bytes)) {
      leak.witness = object.birth.event;
    }
  }
  return heap.holders.PlaceOf(edges == 0 ? path.root.node : path.edges[edges - 1].target);
}

// For each leak and another holder of most of its new elements, a path by way of that holder.
std::vector<std::pair<uint32_t, RootPath>> FindSharers(const LastHeap& heap,
                                                       std::span<const uint32_t> leak_of,
                                                       std::span<const Leak> leaks,
                                                       std::span<const uint32_t> element_places) {
  const HeapGraph& graph = heap.named.graph();
  std::vector<uint64_t> elements(leaks.size());
  std::vector<uint64_t> oldest(leaks.size());  // The birth of its first new element.
  std::vector<bool> is_new(graph.objects.size());
  for (uint32_t node = 0; node < graph.objects.size(); ++node) {
    const uint32_t holder = heap.holders.Of(node);
    const uint32_t leak = holder == kNoIndex ? kNoIndex : leak_of[holder];
    if (leak == kNoIndex || graph.objects[node].birth.bytes < leaks[leak].since) continue;
    const bool is_root = heap.named.paths().last_edge(node).holder == kNoIndex;
    // To share a weak reference is not to keep what it refers to.
    is_new[node] = !is_root && heap.named.names().TypeOf(node).weak_slot == kNoIndex;
    if (heap.holders.PlaceOf(node) == element_places[leak] &&
        (is_root || heap.named.steps().Into(node).kind != Step::kInside)) {
      if (elements[leak]++ == 0) oldest[leak] = graph.objects[node].birth.bytes;
    }
  }
  struct Share {
    uint64_t objects = 0;
    uint32_t holder = 0;
    HeapGraph::Edge edge;
    uint64_t oldest = UINT64_MAX;
  };
  std::map<std::pair<uint32_t, uint32_t>, Share> shares;  // By leak and other holder.
  for (const uint32_t node : heap.named.paths().firmly_held()) {
    for (const HeapGraph::Edge& edge : graph.Referents(node)) {
      if (!is_new[edge.target] || heap.holders.Of(edge.target) == heap.holders.Of(node)) continue;
      is_new[edge.target] = false;
      Share& share = shares[{leak_of[heap.holders.Of(edge.target)], heap.holders.Of(node)}];
      if (share.objects++ == 0) share = {1, node, edge};
      share.oldest = std::min(share.oldest, graph.objects[edge.target].birth.bytes);
    }
  }
  std::vector<std::pair<uint32_t, RootPath>> sharers;
  for (const auto& [key, share] : shares) {
    if (share.objects < std::max(kLeastShared, elements[key.first] / 2)) continue;
    RootPath path = heap.named.paths().To(share.holder);
    // A frame may be working on a copy.
    const uint64_t age = graph.at.bytes - graph.objects[path.root.node].birth.bytes;
    const uint64_t leak_age = graph.at.bytes - leaks[key.first].since;
    if (path.root.kind == RootKind::kFrame && age < leak_age / 10) continue;
    // A cache of the latest ones lets go by itself.
    const uint64_t first = std::max(oldest[key.first], leaks[key.first].since);
    if (share.oldest > first + (graph.at.bytes - first) / 4) continue;
    path.edges.push_back(share.edge);
    sharers.emplace_back(key.first, std::move(path));
  }
  return sharers;
}

}  // namespace

void DescribeLeaks(const LastHeap& heap, std::vector<Leak>& leaks) {
  if (leaks.empty()) return;
  std::vector<uint32_t> leak_of(heap.nobody() + 1, kNoIndex);
  for (uint32_t i = 0; i < leaks.size(); ++i) leak_of[leaks[i].holder] = i;
  const std::vector<Holding> examples = MeasureLeaks(heap, leak_of, leaks);
  std::vector<uint32_t> element_places(leaks.size(), kNoIndex);
  for (uint32_t i = 0; i < leaks.size(); ++i) {
    if (examples[i].object == nullptr) continue;
    leaks[i].example = *examples[i].object;
    if (examples[i].node == kNoIndex) {
      leaks[i].name = leaks[i].path = "(arenas that were dropped but not closed)";
    } else {
      element_places[i] = NameLeak(heap, heap.named.paths().To(examples[i].node), leaks[i]);
    }
  }

  // Each byte counts once, so a holder that only shares has no growth of its own.
  for (const auto& [first, path] : FindSharers(heap, leak_of, leaks, element_places)) {
    const size_t edges = path.edges.size();
    const uint32_t holder =
        heap.holders.Of(edges > 1 ? path.edges[edges - 2].target : path.root.node);
    if (leak_of[holder] == kNoIndex) {
      leak_of[holder] = leaks.size();
      Leak sharer{.holder = holder,
                  .since = leaks[first].since,
                  .example = heap.named.graph().objects[path.edges.back().target],
                  .lines = leaks[first].lines};
      NameLeak(heap, path, sharer);
      leaks.push_back(std::move(sharer));
    }
    Leak& second = leaks[leak_of[holder]];
    if (!leaks[first].shared_with) leaks[first].shared_with = second.name;
    if (!second.shared_with) second.shared_with = leaks[first].name;
  }
  // Without anything new, it has only been handed older objects.
  std::erase_if(leaks, [](const Leak& leak) { return leak.name.empty(); });
  // The next copy of another leak, which a frame is just making.
  const auto is_in_the_making = [&](const Leak& leak) {
    const uint64_t end = heap.named.graph().at.bytes;
    return leak.live.objects == 1 && leak.example.birth.bytes == end && leak.native_bytes == 0;
  };
  if (!std::ranges::all_of(leaks, is_in_the_making)) {
    std::erase_if(leaks, is_in_the_making);
  }
}

}  // namespace qtrtrace
