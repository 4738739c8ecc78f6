#include "replay/engine/heap_capture.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace qtrtrace {
namespace {

// Marks what nodes reach.
class Flood {
 public:
  explicit Flood(const HeapGraph& heap) : heap_(&heap), reached_(heap.objects.size()) {}

  // Returns false if the node had been reached already.
  bool From(uint32_t start) {
    if (reached_[start]) return false;
    reached_[start] = true;
    std::vector<uint32_t> pending = {start};
    while (!pending.empty()) {
      const uint32_t node = pending.back();
      pending.pop_back();
      for (const HeapGraph::Edge& edge : heap_->Referents(node)) {
        if (!reached_[edge.target]) pending.push_back(edge.target);
        reached_[edge.target] = true;
      }
    }
    return true;
  }

 private:
  const HeapGraph* heap_;
  std::vector<bool> reached_;
};

// Something must hold what the known roots do not reach. A class is taken to be held by the VM,
// and any other object by a frame.
void InferRoots(const ObjectGraph& graph, HeapGraph& heap) {
  Flood known(heap);
  for (const HeapGraph::Root& root : heap.roots) known.From(root.node);
  for (uint32_t node = 0; node < heap.objects.size(); ++node) {
    const Object& object = heap.objects[node];
    if (graph.sites()[object.site].is_class && graph[object.index].Is(Node::kNamed) &&
        known.From(node)) {
      heap.roots.push_back({node, RootKind::kClass});
    }
  }
  // Of the starts of one search, a later one may reach an earlier but not the reverse. Named
  // objects go first; others are left only where their holder is not yet born.
  Flood first = known;
  std::vector<uint32_t> starts;
  for (const bool named : {true, false}) {
    for (uint32_t node = 0; node < heap.objects.size(); ++node) {
      if (graph[heap.objects[node].index].Is(Node::kNamed) == named && first.From(node)) {
        starts.push_back(node);
      }
    }
  }
  for (auto start = starts.rbegin(); start != starts.rend(); ++start) {
    if (known.From(*start)) heap.roots.push_back({*start, RootKind::kFrame});
  }
}

void CaptureWeakEdges(const ObjectGraph& graph, const std::vector<uint32_t>& node_of,
                      HeapGraph& heap) {
  absl::flat_hash_map<ObjectId, uint32_t> targets;
  for (const auto& [holder, target] : graph.weak_targets) targets.emplace(target, kNoIndex);
  for (uint32_t node = 0; node < heap.objects.size() && !targets.empty(); ++node) {
    const auto found = targets.find(heap.objects[node].id);
    if (found != targets.end()) found->second = node;
  }
  for (const auto& [holder, target] : graph.weak_targets) {
    if (targets[target] == kNoIndex) continue;
    heap.weak_edges.push_back(
        {node_of[holder], {targets[target], graph.sites()[graph[holder].site].weak_slot}});
  }
  std::ranges::sort(heap.weak_edges, {}, &HeapGraph::WeakEdge::holder);
}

}  // namespace

HeapGraph CaptureHeap(const ObjectGraph& graph, std::span<const HeapGraph::Root> known_roots,
                      const Moment& at) {
  std::vector<std::pair<uint64_t, ObjectIndex>> by_birth;
  for (ObjectIndex index = 1; index < graph.index_limit(); ++index) {
    const Node& node = graph[index];
    if (node.Is(Node::kInUse) && !node.Is(Node::kUnborn | Node::kReported)) {
      by_birth.emplace_back(node.birth_event(), index);
    }
  }
  std::sort(by_birth.begin(), by_birth.end());
  std::vector<uint32_t> node_of(graph.index_limit(), kNoIndex);
  for (uint32_t node = 0; node < by_birth.size(); ++node) node_of[by_birth[node].second] = node;

  HeapGraph heap{.at = at};
  heap.objects.reserve(by_birth.size());
  heap.first_edge.reserve(by_birth.size() + 1);
  const auto add_edge = [&](ObjectIndex target, uint32_t slot) {
    if (node_of[target] != kNoIndex) heap.edges.push_back({node_of[target], slot});
  };
  for (const auto& [birth, index] : by_birth) {
    graph.Describe(index, heap.objects.emplace_back());
    heap.first_edge.push_back(heap.edges.size());
    const std::span<const ObjectIndex> slots = graph[index].slots();
    for (uint32_t slot = 0; slot < slots.size(); ++slot) add_edge(slots[slot], slot);
    if (graph[index].Is(Node::kHasClass)) {
      add_edge(graph.class_nodes[heap.objects.back().type], HeapGraph::kClassSlot);
    }
  }
  heap.first_edge.push_back(heap.edges.size());
  CaptureWeakEdges(graph, node_of, heap);

  for (const HeapGraph::Root& root : known_roots) {
    const uint32_t node = std::exchange(node_of[root.node], kNoIndex);
    if (node != kNoIndex) heap.roots.push_back({node, root.kind});
  }
  InferRoots(graph, heap);
  return heap;
}

}  // namespace qtrtrace
