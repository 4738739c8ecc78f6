#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <utility>
#include <vector>

#include "qtrtrace/dominators.h"
#include "qtrtrace/referrers.h"
#include "qtrtrace/root_paths.h"

namespace qtrtrace {
namespace {

using Targets = std::vector<std::vector<uint32_t>>;

HeapGraph GraphOf(const Targets& targets, std::vector<HeapGraph::Root> roots) {
  HeapGraph graph = {.first_edge = {0}, .roots = std::move(roots)};
  for (uint32_t node = 0; node < targets.size(); ++node) {
    graph.objects.push_back({.id = node + 1, .size = 16 + uint64_t{8} * (node % 7)});
    for (uint32_t slot = 0; slot < targets[node].size(); ++slot) {
      graph.edges.push_back({targets[node][slot], slot});
    }
    graph.first_edge.push_back(graph.edges.size());
  }
  return graph;
}

// Which nodes the roots still reach without `removed`.
std::vector<bool> ReachedWithout(const HeapGraph& graph, uint32_t removed) {
  std::vector<bool> reached(graph.objects.size());
  std::vector<uint32_t> pending;
  for (const HeapGraph::Root& root : graph.roots) pending.push_back(root.node);
  while (!pending.empty()) {
    const uint32_t node = pending.back();
    pending.pop_back();
    if (node == removed || reached[node]) continue;
    reached[node] = true;
    for (const HeapGraph::Edge& edge : graph.Referents(node)) pending.push_back(edge.target);
  }
  return reached;
}

// From sparse forests to dense tangles, with self-loops and parallel edges.
HeapGraph RandomGraph(uint32_t seed) {
  std::mt19937 random(seed);
  const uint32_t size = 1 + random() % 40;
  Targets targets(size);
  for (uint32_t edges = random() % (3 * size); edges > 0; --edges) {
    targets[random() % size].push_back(random() % size);
  }
  HeapGraph graph = GraphOf(targets, {});
  for (uint32_t node = 0; node < size; ++node) {
    if (!ReachedWithout(graph, kNoIndex)[node] || random() % 30 == 0) graph.roots.push_back({node});
  }
  return graph;
}

TEST(DominatorTreeTest, AgreesWithRemovingEachNode) {
  constexpr uint32_t kGroups = 3;
  for (uint32_t seed = 0; seed < 2000; ++seed) {
    SCOPED_TRACE(seed);
    const HeapGraph graph = RandomGraph(seed);
    const auto size = static_cast<uint32_t>(graph.objects.size());
    std::vector<std::vector<bool>> without;
    std::vector<uint32_t> groups;
    for (uint32_t node = 0; node < size; ++node) {
      without.push_back(ReachedWithout(graph, node));
      groups.push_back(node % 4 == kGroups ? kNoIndex : node % 4);
    }
    const auto retained_objects = [&](uint32_t node) {
      return std::ranges::count(without[node], false);
    };

    const DominatorTree tree(graph);
    std::vector<uint64_t> by_group(kGroups);
    for (uint32_t node = 0; node < size; ++node) {
      uint64_t bytes = 0;
      uint32_t nearest = kNoIndex;
      std::vector<bool> retaining_groups(kGroups);
      for (uint32_t other = 0; other < size; ++other) {
        if (!without[node][other]) bytes += graph.objects[other].size;
        if (without[other][node]) continue;
        if (groups[other] != kNoIndex) retaining_groups[groups[other]] = true;
        if (other != node &&
            (nearest == kNoIndex || retained_objects(other) < retained_objects(nearest))) {
          nearest = other;
        }
      }
      ASSERT_EQ(tree.dominator(node), nearest);
      ASSERT_EQ(tree.retained_bytes(node), bytes);
      ASSERT_EQ(tree.retained_objects(node), retained_objects(node));
      for (uint32_t group = 0; group < kGroups; ++group) {
        if (retaining_groups[group]) by_group[group] += graph.objects[node].size;
      }
    }
    ASSERT_EQ(tree.RetainedByGroup(groups, kGroups), by_group);
  }
}

TEST(DominatorTreeTest, TakesADoublyLinkedListOfAMillion) {
  constexpr uint32_t kSize = 1'000'000;
  Targets targets(kSize);
  for (uint32_t node = 1; node < kSize; ++node) {
    targets[node - 1].push_back(node);
    targets[node].push_back(node - 1);
  }
  const DominatorTree tree(GraphOf(targets, {{0}}));
  EXPECT_EQ(tree.retained_objects(0), kSize);
  EXPECT_EQ(tree.dominator(kSize - 1), kSize - 2);
}

// Each element's dominator is found by a climb from deep in the queue.
TEST(DominatorTreeTest, TakesAQueueOfAMillionWhoseElementsAreAlsoInAnArray) {
  constexpr uint32_t kSize = 1'000'000;
  constexpr uint32_t kArray = 2 * kSize + 1;
  Targets targets(kArray + 1);
  targets[0] = {1, kArray};
  for (uint32_t link = 1; link <= kSize; ++link) {
    targets[link].push_back(kSize + link);
    if (link != kSize) targets[link].push_back(link + 1);
    targets[kArray].push_back(kSize + link);
  }
  const DominatorTree tree(GraphOf(targets, {{0}}));
  EXPECT_EQ(tree.retained_objects(1), kSize);
  EXPECT_EQ(tree.dominator(2 * kSize), 0);
}

TEST(RootPathsTest, TakesAnAvoidedNodeOnlyIfThereIsNoOtherWay) {
  const HeapGraph graph = GraphOf({{1, 2}, {4, 5}, {3}, {4}, {}, {}}, {{0}});
  const RootPaths paths(graph, {false, true, false, false, false, false});
  EXPECT_EQ(paths.last_edge(4).holder, 3);
  EXPECT_EQ(paths.last_edge(5).holder, 1);
  EXPECT_THAT(paths.firmly_held(), testing::ElementsAre(0, 2, 3, 4));
}

TEST(ReferrersTest, HoldsEachEdgeOnce) {
  const HeapGraph graph = GraphOf({{1, 2, 2}, {2}, {0}}, {{0}});
  const Referrers referrers(graph);
  std::vector<std::pair<uint32_t, uint32_t>> found;
  for (const Referrer& referrer : referrers.Of(2))
    found.emplace_back(referrer.holder, referrer.slot);
  EXPECT_THAT(found,
              testing::UnorderedElementsAre(std::pair(0, 1), std::pair(0, 2), std::pair(1, 0)));
  EXPECT_EQ(referrers.Of(0).size(), 1);
}

TEST(RootPathsTest, PrefersALongPathFromAThreadToAShortOneFromAPassingRoot) {
  const HeapGraph graph =
      GraphOf({{4}, {2, 3}, {3}, {4}, {}, {4}},
              {{0, RootKind::kFrame}, {5, RootKind::kJni}, {1, RootKind::kThread}});
  const RootPath path = RootPaths(graph).To(4);
  EXPECT_EQ(path.root.node, 1);
  EXPECT_EQ(path.root.kind, RootKind::kThread);
  ASSERT_EQ(path.edges.size(), 2);
  EXPECT_EQ(path.edges[0].target, 3);
  EXPECT_EQ(path.edges[0].slot, 1);
  EXPECT_EQ(path.edges[1].target, 4);
}

}  // namespace
}  // namespace qtrtrace
