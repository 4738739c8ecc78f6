#include "qtrtrace/dominators.h"

#include <algorithm>
#include <utility>

#include "qtrtrace/referrers.h"

namespace qtrtrace {
namespace {

// The Semi-NCA algorithm of Georgiadis and Tarjan, without recursion, since a linked list can be
// millions deep. It works on depth-first numbers; 0 is an imaginary holder of all roots.
class SemiNca {
 public:
  explicit SemiNca(const HeapGraph& graph) : graph_(graph), numbers_(graph.objects.size(), 0) {
    NumberDepthFirst();
    FindSemidominators();
    FindDominators();
  }

  // A dominator comes before all that it dominates.
  std::span<const uint32_t> order() const { return std::span(nodes_).subspan(1); }
  uint32_t dominator(uint32_t node) const { return nodes_[parents_[numbers_[node]]]; }

 private:
  void NumberDepthFirst() {
    struct Visit {
      uint32_t node;
      uint32_t next_edge;
    };
    std::vector<Visit> stack;
    const auto discover = [&](uint32_t node, uint32_t parent) {
      if (numbers_[node] != 0) return;
      numbers_[node] = static_cast<uint32_t>(nodes_.size());
      nodes_.push_back(node);
      parents_.push_back(parent);
      stack.push_back({node, 0});
    };
    for (const HeapGraph::Root& root : graph_.roots) {
      discover(root.node, 0);
      while (!stack.empty()) {
        Visit& visit = stack.back();
        const auto edges = graph_.Referents(visit.node);
        if (visit.next_edge == edges.size()) {
          stack.pop_back();
        } else {
          discover(edges[visit.next_edge++].target, numbers_[visit.node]);
        }
      }
    }
  }

  void FindSemidominators() {
    const Referrers referrers(graph_);
    semis_ = parents_;
    for (const HeapGraph::Root& root : graph_.roots) semis_[numbers_[root.node]] = 0;
    ancestors_ = parents_;
    least_semis_.resize(nodes_.size());
    for (auto number = static_cast<uint32_t>(nodes_.size()) - 1; number > 0; --number) {
      for (const Referrer& edge : referrers.Of(nodes_[number])) {
        const uint32_t referrer = numbers_[edge.holder];
        semis_[number] =
            std::min(semis_[number], referrer <= number ? referrer : LeastSemi(referrer, number));
      }
      least_semis_[number] = semis_[number];
    }
  }

  // The least semidominator of `start` and its ancestors above `limit`. Shortens the path walked.
  uint32_t LeastSemi(uint32_t start, uint32_t limit) {
    for (uint32_t at = start; ancestors_[at] > limit; at = ancestors_[at]) path_.push_back(at);
    for (; !path_.empty(); path_.pop_back()) {
      const uint32_t at = path_.back();
      least_semis_[at] = std::min(least_semis_[at], least_semis_[ancestors_[at]]);
      ancestors_[at] = ancestors_[ancestors_[at]];
    }
    return least_semis_[start];
  }

  // Climbing parent by parent is quadratic if a list's elements are also held elsewhere. Jumps of
  // skew-binary lengths make each climb logarithmic.
  void FindDominators() {
    std::vector<uint32_t> jumps = std::move(ancestors_);
    std::vector<uint32_t> depths = std::move(least_semis_);
    for (uint32_t number = 1; number < nodes_.size(); ++number) {
      uint32_t above = parents_[number];
      while (above > semis_[number]) {
        above = jumps[above] > semis_[number] ? jumps[above] : parents_[above];
      }
      parents_[number] = above;
      depths[number] = depths[above] + 1;
      const uint32_t far = jumps[above];
      const bool is_even = depths[above] - depths[far] == depths[far] - depths[jumps[far]];
      jumps[number] = is_even ? jumps[far] : above;
    }
  }

  const HeapGraph& graph_;
  std::vector<uint32_t> numbers_;  // By node; all others are by number.
  std::vector<uint32_t> nodes_ = {kNoIndex};
  std::vector<uint32_t> parents_ = {0};  // In the search at first, in the dominator tree at last.
  std::vector<uint32_t> semis_;
  std::vector<uint32_t> ancestors_;
  std::vector<uint32_t> least_semis_;
  std::vector<uint32_t> path_;
};

}  // namespace

DominatorTree::DominatorTree(const HeapGraph& graph)
    : dominators_(graph.objects.size(), kNoIndex),
      retained_bytes_(graph.objects.size()),
      retained_objects_(graph.objects.size()) {
  const SemiNca search(graph);
  const std::span<const uint32_t> order = search.order();
  for (size_t i = order.size(); i-- > 0;) {
    const uint32_t node = order[i];
    retained_bytes_[node] += graph.objects[node].size;
    ++retained_objects_[node];
    const uint32_t dominator = dominators_[node] = search.dominator(node);
    if (dominator == kNoIndex) continue;
    retained_bytes_[dominator] += retained_bytes_[node];
    retained_objects_[dominator] += retained_objects_[node];
  }

  preorder_.resize(order.size());
  std::vector<uint32_t> next_child_place(graph.objects.size());
  uint32_t next_top_place = 0;
  for (const uint32_t node : order) {
    uint32_t& place =
        dominators_[node] == kNoIndex ? next_top_place : next_child_place[dominators_[node]];
    preorder_[place] = node;
    next_child_place[node] = place + 1;
    place += retained_objects_[node];
  }
}

std::vector<uint64_t> DominatorTree::RetainedByGroup(std::span<const uint32_t> groups,
                                                     uint32_t group_count) const {
  std::vector<uint64_t> retained(group_count);
  std::vector<uint32_t> counted_until(group_count);
  for (uint32_t place = 0; place < preorder_.size(); ++place) {
    const uint32_t node = preorder_[place];
    const uint32_t group = groups[node];
    if (group == kNoIndex || place < counted_until[group]) continue;
    retained[group] += retained_bytes_[node];
    counted_until[group] = place + retained_objects_[node];
  }
  return retained;
}

}  // namespace qtrtrace
