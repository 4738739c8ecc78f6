#include "replay/analysis/leaks/holders.h"

#include <algorithm>
#include <ranges>

#include "absl/strings/str_cat.h"
#include "replay/query/name_parts.h"

namespace qtrtrace {
namespace {

constexpr uint32_t kTop = 0;
constexpr uint32_t kManyEntries = 16;
constexpr uint32_t kManyThreads = 8;
// A longer expression keeps its first field and its last ones.
constexpr size_t kMaxFieldsSpelled = 5;

// Keys of places, apart from those of steps.
constexpr uint64_t kRootKey = uint64_t{1} << 62;
constexpr uint64_t kListKey = uint64_t{1} << 63;

bool IsNamed(Step step) { return step.name != 0 && step.kind != Step::kLink; }

// What a lambda or an inner class has captured has no name in the source.
bool IsCapture(std::string_view field) {
  const std::string_view name = SplitAtLastDot(field).second;
  return name.starts_with("arg$") || name.starts_with("this$");
}

}  // namespace

Holders::Holders(NamedHeap& heap, std::span<const NativeMemory::Block> blocks, uint64_t young_after)
    : heap_(heap),
      graph_(heap.graph()),
      young_after_(young_after),
      place_of_(graph_.objects.size(), kNoIndex) {
  const RootPaths& paths = heap.paths();
  std::vector<uint64_t> young_below(graph_.objects.size());
  for (const NativeMemory::Block& block : blocks) {
    for (const NativeMemory::Piece& piece : block.pieces) {
      if (block.node != kNoIndex && piece.birth > young_after)
        young_below[block.node] += piece.bytes;
    }
  }
  for (const uint32_t node : paths.firmly_held() | std::views::reverse) {
    if (IsYoung(node)) young_below[node] += graph_.objects[node].size;
    const uint32_t holder = paths.last_edge(node).holder;
    if (holder != kNoIndex) young_below[holder] += young_below[node];
  }

  std::vector<bool> came_young(graph_.objects.size());  // Of the entry that a node is inside.
  for (const uint32_t node : paths.firmly_held()) {
    auto [holder, slot] = paths.last_edge(node);
    const bool is_root = holder == kNoIndex;
    const Step step = is_root ? Step{Step::kField} : heap.steps().Into(node);
    if (step.kind == Step::kInside) {
      place_of_[node] = place_of_[holder];
      came_young[node] = came_young[holder];
      continue;
    }
    const Object& object = graph_.objects[node];
    if (is_root) {
      if (heap.ThreadOf(node) != kNoIndex) thread_nodes_[heap.ThreadOf(node)] = node;
      holder = PilingThreadThatHolds(node);
      place_of_[node] = Child(holder == kNoIndex ? kTop : place_of_[holder],
                              kRootKey | uint64_t{object.site} << 8 | slot, false);
    } else {
      place_of_[node] = FindPlace(node, step);
    }
    came_young[node] = IsYoung(node);
    Place& place = places_[place_of_[node]];
    ++place.entries;
    if (came_young[node]) ++place.young_entries;
    // What comes round to a place again, as along a list, has been counted in it already.
    const bool is_first = place.parent == kTop ? step.kind == Step::kStatic || holder == kNoIndex ||
                                                     place_of_[holder] != place_of_[node]
                                               : place.parent == place_of_[holder];
    if (is_first) place.young_bytes += young_below[node];
    if (came_young[node] && (is_first || !came_young[holder])) {
      place.renewed_bytes += young_below[node];
    }
  }
  ChooseHolders();
}

// Where threads pile up, what their frames hold is part of them.
uint32_t Holders::PilingThreadThatHolds(uint32_t root) const {
  const FrameHold* hold = heap_.HoldOf(root);
  const auto thread = hold == nullptr ? thread_nodes_.end() : thread_nodes_.find(hold->thread);
  if (thread == thread_nodes_.end() || thread->second == root) return kNoIndex;
  return places_[place_of_[thread->second]].young_entries >= kManyThreads ? thread->second
                                                                          : kNoIndex;
}

// A field that has a new ThreadLocal each time makes a collection of a thread's thread-locals.
bool Holders::HasManyThreadLocals(const Place& place) const {
  return static_cast<Step::Kind>(place.key) == Step::kThreadLocal && place.key < kRootKey &&
         place.entries > places_[place.parent].entries;
}

bool Holders::HasYoungLoader(uint32_t class_node) const {
  const std::vector<std::string>& fields = heap_.names().TypeOf(class_node).fields;
  for (const HeapGraph::Edge& edge : graph_.Referents(class_node)) {
    if (edge.slot >= fields.size()) break;
    if (fields[edge.slot] == "java.lang.Class.classLoader") return IsYoung(edge.target);
  }
  return false;
}

// Shortest paths enter a doubly linked list from both ends, which must not make two holders of it.
bool Holders::IsEndOfList(uint32_t holder, uint32_t node) const {
  const auto is_alike = [&](const HeapGraph::Edge& edge) {
    return graph_.objects[edge.target].type == graph_.objects[node].type;
  };
  return heap_.names().TypeOf(node).kind == TypeKind::kInstance &&
         std::ranges::any_of(graph_.Referents(node), is_alike) &&
         std::ranges::count_if(graph_.Referents(holder), is_alike) > 1;
}

uint32_t Holders::Child(uint32_t parent, uint64_t key, bool is_in_collection) {
  const auto [entry, is_new] = children_.try_emplace({parent, key}, size());
  if (!is_new) return entry->second;
  // A recursive structure comes back to the same place. Collections may nest a few deep.
  int nested = 0;
  for (uint32_t above = parent; above != kTop; above = places_[above].parent) {
    if (is_in_collection && !places_[above].is_in_collection) break;
    if (places_[above].key == key && (!is_in_collection || ++nested == 3)) {
      return entry->second = above;
    }
  }
  places_.push_back({parent, key, is_in_collection});
  return entry->second;
}

uint32_t Holders::FindPlace(uint32_t node, Step step) {
  const uint32_t holder = heap_.paths().last_edge(node).holder;
  if (step.kind == Step::kLink) return place_of_[holder];
  // A static field needs no path, unless its class is itself part of what piles up.
  const bool starts_anew = step.kind == Step::kStatic && !HasYoungLoader(holder);
  const bool is_list = IsNamed(step) && IsEndOfList(holder, node);
  return Child(starts_anew ? kTop : place_of_[holder],
               is_list ? kListKey | graph_.objects[node].type : step.key(),
               step.leaves_collection());
}

void Holders::ChooseHolders() {
  for (uint32_t number = 1; number < size(); ++number) {
    Place& place = places_[number];
    const Place& parent = places_[place.parent];
    place.is_renewed =
        place.young_bytes == 0 ? parent.is_renewed : place.renewed_bytes * 2 >= place.young_bytes;
    place.is_renewed |= place.young_entries >= std::max(kManyEntries, place.entries / 2);
    const bool is_part = place.is_in_collection || HasManyThreadLocals(place)
                             ? place.is_renewed || place.young_bytes == 0
                             : place.is_renewed && parent.is_renewed;
    place.holder = is_part ? parent.holder : number;
  }
}

size_t Holders::EdgesToElement(const RootPath& path, uint32_t holder) const {
  for (size_t edges = 0; edges < path.edges.size(); ++edges) {
    const uint32_t node = edges == 0 ? path.root.node : path.edges[edges - 1].target;
    if (Of(node) != holder) continue;
    const Place& place = places_[place_of_[node]];
    if (place.is_renewed && place.entries > 2 * std::max(places_[place.parent].entries, 1U)) {
      return edges;
    }
  }
  return path.edges.size();
}

std::string Holders::SpellRoot(uint32_t node) const {
  const FrameHold* hold = heap_.HoldOf(node);
  if (hold != nullptr && !hold->variable.empty()) return hold->variable;
  const std::string type = heap_.names().Describe(node);
  const bool is_own = heap_.lines().IsOwn(heap_.lines().Of(graph_.objects[node]));
  return absl::StrCat("(", std::string(SplitAtLastDot(type).second),
                      is_own ? " from " + WithoutPackage(heap_.Line(node)) : "", ")");
}

std::string Holders::Spell(const RootPath& path, size_t edges) const {
  if (edges == 0 && path.root.kind == RootKind::kThread) {
    return "running threads, such as " + heap_.ThreadAbove(path.root.node);
  }
  if (places_[place_of_[path.root.node]].parent != kTop &&
      Of(path.root.node) != place_of_[path.root.node]) {
    return "running threads, as in " + heap_.RootName(path.root.node).value_or("a frame");
  }
  Steps& steps = heap_.steps();
  std::vector<Step> taken;
  std::string text = SpellRoot(path.root.node);  // What comes before the steps taken.
  const std::string kind = heap_.names().Reference(heap_.paths().last_edge(path.root.node));
  std::string where = " in " + heap_.RootName(path.root.node).value_or("a " + kind);
  uint32_t holder = path.root.node;
  for (const HeapGraph::Edge& edge : std::span(path.edges).first(edges)) {
    const Step step = steps.Of(std::exchange(holder, edge.target), edge);
    if (step.kind == Step::kInside || step.kind == Step::kLink) continue;
    if (step.kind == Step::kStatic || step.kind == Step::kThreadLocal ||
        (IsNamed(step) && heap_.IsUsers(SplitAtLastDot(steps.Field(step)).first))) {
      taken.clear();
      where.clear();
      text.clear();
    } else if (!text.empty() && IsCapture(steps.Field(step))) {
      taken.clear();
      text = SpellRoot(edge.target);
      continue;
    }
    if (step.kind == Step::kThreadLocal) {
      const Place& place = places_[place_of_[edge.target]];
      where = " in " + heap_.ThreadAbove(edge.target);
      if (HasManyThreadLocals(place)) {
        absl::StrAppend(&where, ", one of ", place.entries, " ThreadLocals");
      } else if (place.entries > 1) {
        absl::StrAppend(&where, " and ", place.entries - 1, " more");
      }
    }
    taken.push_back(step);
  }

  std::vector<size_t> fields;
  for (size_t i = 0; i < taken.size(); ++i) {
    if (IsNamed(taken[i])) fields.push_back(i);
  }
  for (size_t i = 0; i < taken.size(); ++i) {
    if (fields.size() > kMaxFieldsSpelled && i == fields[1]) {
      i = fields[fields.size() - (kMaxFieldsSpelled - 1)];
      absl::StrAppend(&text, " ... ", steps.Start(taken[i]));
    } else {
      text += text.empty() ? steps.Start(taken[i]) : steps.Suffix(taken[i]);
    }
  }
  return text + where;
}

}  // namespace qtrtrace
