#include "replay/analysis/heap/heap_tree.h"

#include <algorithm>
#include <ranges>
#include <string>
#include <tuple>
#include <vector>

#include "qtrtrace/dominators.h"
#include "replay/analysis/common/amounts.h"
#include "replay/analysis/common/grouping.h"
#include "replay/query/options.h"
#include "replay/table/columns.h"

namespace qtrtrace {
namespace {

constexpr uint32_t kWholeHeap = 0;
constexpr uint32_t kMaxIndent = 24;

struct Branch {
  uint32_t parent = kNoIndex;
  uint32_t depth = 0;
  uint32_t largest = kNoIndex;  // The node that retains most.
  bool is_shared = false;       // Its parent does not hold it directly, but by several ways.
  uint64_t objects = 0;         // Not counting what is folded into them.
  Amount retained;
  SharedLine line;
};

// A parent precedes its children.
std::vector<Branch> GrowBranches(NamedHeap& heap, const Filter& filter) {
  const HeapGraph& graph = heap.graph();
  const DominatorTree tree(graph);
  std::vector<Branch> branches(1);
  absl::flat_hash_map<std::tuple<uint32_t, uint64_t, uint64_t>, uint32_t> numbers;
  std::vector<uint32_t> branch_of(graph.objects.size());
  // A node's dominator is on its path, and so comes first.
  for (const uint32_t node : heap.paths().order()) {
    const Object& object = graph.objects[node];
    const uint32_t dominator = tree.dominator(node);
    const uint32_t parent = dominator == kNoIndex ? kWholeHeap : branch_of[dominator];
    const auto [holder, slot] = heap.paths().last_edge(node);
    const Step step = holder == kNoIndex ? Step{Step::kField} : heap.steps().Into(node);
    const bool is_folded = parent != kWholeHeap && branch_of[holder] == parent &&
                           (step.kind == Step::kInside || step.kind == Step::kLink);
    branch_of[node] = parent;
    if (!is_folded) {
      // Roots and classes have names of their own, and so rows.
      const bool is_single = holder == kNoIndex || !heap.names().ClassOf(node).empty();
      const auto [entry, is_new] = numbers.try_emplace(
          {parent, step.key(), is_single ? uint64_t{node} << 32 | kNoIndex : object.type},
          branches.size());
      if (is_new) {
        branches.push_back({parent, branches[parent].depth + 1, node,
                            holder != kNoIndex && branch_of[holder] != parent});
      }
      branch_of[node] = entry->second;
      Branch& branch = branches[entry->second];
      if (tree.retained_bytes(node) > tree.retained_bytes(branch.largest)) branch.largest = node;
      branch.line.Add(heap.lines().Of(object));
    }
    Branch& branch = branches[branch_of[node]];
    if (!is_folded || step.kind == Step::kLink) ++branch.objects;
    if (filter.Has(object)) branch.retained.Add(object.size);
  }
  for (const Branch& branch : branches | std::views::drop(1) | std::views::reverse) {
    branches[branch.parent].retained += branch.retained;
  }
  return branches;
}

// Each branch before its children, and otherwise in the order of `ranked`.
std::vector<uint32_t> InTreeOrder(const std::vector<Branch>& branches,
                                  const std::vector<uint32_t>& ranked) {
  absl::flat_hash_map<uint32_t, std::vector<uint32_t>> children;
  for (const uint32_t number : ranked) children[branches[number].parent].push_back(number);
  std::vector<uint32_t> order;
  for (std::vector<uint32_t> pending = {kWholeHeap}; !pending.empty();) {
    const uint32_t number = pending.back();
    pending.pop_back();
    if (number != kWholeHeap) order.push_back(number);
    const std::vector<uint32_t>& below = children[number];
    pending.insert(pending.end(), below.rbegin(), below.rend());
  }
  return order;
}

std::string HowHeld(NamedHeap& heap, uint32_t node) {
  const Referrer edge = heap.paths().last_edge(node);
  if (edge.holder == kNoIndex) return heap.names().Reference(edge);
  const Step step = heap.steps().Into(node);
  if (step.kind == Step::kInside) return heap.names().Reference(edge);
  return (step.kind == Step::kStatic ? "static " : "") + heap.steps().Start(step);
}

}  // namespace

absl::Status WriteHeapTree(NamedHeap& heap, CommandContext& context) {
  const std::vector<Branch> branches = GrowBranches(heap, context.filter);
  const auto weight = [&](uint32_t number) {
    return number == kWholeHeap ? 0 : branches[number].retained.bytes;
  };
  // No child outranks its parent, so the first so many are a tree.
  std::vector<uint32_t> ranked = Rank(branches.size(), weight);
  RowLimit::Of(context).Apply(ranked, context.sink);

  TableBuilder table({{Vital({"held_by", ColumnType::kText}), Vital(NameColumn("type")),
                       CountColumn("objects"), Vital(BytesColumn("retained_bytes")),
                       Minor(CountColumn("retained_objects")), NameColumn("line"),
                       NameColumn("root"), IntegerColumn("id"), Minor(IntegerColumn("depth"))}},
                     context.sink);
  for (const uint32_t number : InTreeOrder(branches, ranked)) {
    const Branch& branch = branches[number];
    const uint32_t depth = branch.depth - 1;
    const size_t indent = context.sink.is_for_reading() ? 2 * std::min(depth, kMaxIndent) : 0;
    const uint32_t line = branch.line.get();
    table.AddRow(std::string(indent, ' ') + HowHeld(heap, branch.largest) +
                     (branch.is_shared ? " and others" : ""),
                 heap.names().Describe(branch.largest), branch.objects, branch.retained.bytes,
                 branch.retained.objects,
                 line == kNoIndex ? std::nullopt : std::optional(heap.lines().Name(line)),
                 heap.RootName(branch.largest), heap.graph().objects[branch.largest].id, depth);
  }
  return table.Finish();
}

}  // namespace qtrtrace
