#include "replay/analysis/leaks/leaks.h"

#include <algorithm>
#include <map>
#include <optional>
#include <utility>

#include "qtrtrace/heap_names.h"
#include "qtrtrace/root_paths.h"
#include "qtrtrace/status_macros.h"
#include "replay/engine/allocation_index.h"
#include "replay/table/columns.h"

namespace qtrtrace {
namespace {

// More than a JVM needs to print a result and shut down, which is much of a short run.
constexpr uint64_t kShutdownBytes = 1 << 20;
constexpr uint64_t kShutdownEvents = 1'000'000;
// The paths of so many of a site's objects vote on which is typical.
constexpr size_t kPathsSampled = 15;

// Whether the node is a reference that the next collection will put on a queue, whose owner then
// drops it: a cleaner, or an entry of a WeakHashMap.
bool AwaitsCollector(const HeapGraph& heap, const HeapNames& names, uint32_t node) {
  const Type& type = names.TypeOf(node);
  if (type.weak_slot == kNoIndex ||
      std::ranges::binary_search(heap.weak_edges, node, {}, &HeapGraph::WeakEdge::holder)) {
    return false;
  }
  return std::ranges::any_of(heap.Referents(node), [&](const HeapGraph::Edge& edge) {
    return edge.slot < type.fields.size() &&
           type.fields[edge.slot] == "java.lang.ref.Reference.queue" &&
           names.TypeOf(edge.target).name != "java.lang.ref.ReferenceQueue$Null";
  });
}

// Marks what is held only until the collector gets round to it. That piles up in a run with few
// collections, but is no leak.
std::vector<bool> FindCollectable(const HeapGraph& heap, const HeapNames& names,
                                  const RootPaths& paths) {
  std::vector<bool> collectable(heap.objects.size());
  for (const uint32_t node : paths.order()) {
    const uint32_t holder = paths.last_edge(node).holder;
    collectable[node] =
        (holder != kNoIndex && collectable[holder]) || AwaitsCollector(heap, names, node);
  }
  return collectable;
}

// Whether the node is an array that replaced a smaller one to make room for new objects. It grows
// too seldom to be judged, and the sites of its elements tell the same story.
bool OnlyMakesRoom(uint32_t node, uint64_t since, const HeapGraph& heap, const HeapNames& names) {
  const auto is_new = [&](const HeapGraph::Edge& edge) {
    return heap.objects[edge.target].birth.bytes > since;
  };
  const auto elements = heap.Referents(node);
  return names.TypeOf(node).kind == TypeKind::kReferenceArray &&
         std::ranges::count_if(elements, is_new) > std::ssize(elements) / 4;
}

// The node with the commonest path among some spread evenly over `nodes`, and that path.
std::pair<uint32_t, std::string> TypicalPath(std::span<const uint32_t> nodes,
                                             const HeapNames& names, const RootPaths& paths) {
  std::map<std::string, std::vector<uint32_t>> by_path;
  for (const uint64_t i :
       EvenlySpaced(0, nodes.size() - 1, std::min(kPathsSampled, nodes.size()))) {
    by_path[names.Summarize(paths.To(nodes[i]))].push_back(nodes[i]);
  }
  const auto commonest =
      std::ranges::max_element(by_path, {}, [](const auto& entry) { return entry.second.size(); });
  return {commonest->second.front(), commonest->first};
}

absl::Status RunLeaks(CommandContext& context) {
  Grouping sites(context, "site", /*merges_lines=*/true);
  QTR_ASSIGN_OR_RETURN(LeakFinder finder,
                       LeakFinder::Create(context, sites, context.Integer("min_growth")));
  QTR_RETURN_IF_ERROR(context.Replay(finder, {.stops = {finder.stop()}}).status());
  return finder.Write(RowLimit::Of(context), context.sink);
}

const CommandRegistration kLeaksCommand({
    .name = "leaks",
    .summary = "Sites whose live bytes keep growing, and who holds them",
    .description =
        "Worst first; empty if nothing leaks. A site is listed if it gains steadily, for at least "
        "a quarter of the run, and is still gaining when nine tenths of all bytes have been "
        "allocated. The figures and the `path` are of that moment, and `since` is where the growth "
        "began, in bytes allocated. Pass `example` to `why` for a whole path. --since and --until "
        "choose a stretch of the run to judge instead.",
    .options = {RowLimit::option(),
                {.name = "min_growth",
                 .type = OptionType::kInteger,
                 .help = "The least growth to report, in bytes",
                 .default_value = LeakFinder::kDefaultMinGrowth}},
    .filters = kObjectFilters,
    .run = RunLeaks,
});

}  // namespace

absl::StatusOr<LeakFinder> LeakFinder::Create(CommandContext& context, Grouping& sites,
                                              uint64_t min_growth) {
  const uint64_t until = std::min(context.filter.spec().until, context.trace().event_count());
  const uint64_t from = std::min(context.filter.spec().from, until);
  QTR_ASSIGN_OR_RETURN(const AllocationIndex index,
                       AllocationIndex::Build(context.trace(), context.progress, context.cache));
  QTR_ASSIGN_OR_RETURN(const uint64_t first_byte, index.BytesBefore(from));
  QTR_ASSIGN_OR_RETURN(const uint64_t last_byte, index.BytesBefore(until));

  LeakFinder finder(context, sites, min_growth);
  const uint64_t bytes = last_byte - first_byte;
  uint64_t unjudged = bytes / kWindowsInRun * (kWindowsInRun - kJudgedWindows);
  if (until == context.trace().event_count()) {
    unjudged = std::max(unjudged, std::min(kShutdownBytes, bytes / 3));
  }
  finder.window_starts_ = EvenlySpaced(first_byte, last_byte - unjudged, kJudgedWindows + 1);
  QTR_ASSIGN_OR_RETURN(const uint64_t stop, index.PositionOf(finder.window_starts_.back()));
  finder.stop_ = std::clamp(stop, from, until);
  // On the bytes clock, a program that builds its data and then works without allocating seems to
  // grow until the end.
  finder.allocates_only_at_first_ =
      until - finder.stop_ > std::max(finder.stop_ - from, kShutdownEvents);
  return finder;
}

absl::Status LeakFinder::OnBirths(std::span<const Object> births) {
  for (const Object& object : births) {
    while (start_events_.size() < window_starts_.size() &&
           object.birth.bytes > window_starts_[start_events_.size()]) {
      start_events_.push_back(object.birth.event);
    }
    if (Includes(object)) {
      changes_.AddBirth(object.birth.event, {sites_.Of(object), object.size});
    }
  }
  return absl::OkStatus();
}

absl::Status LeakFinder::OnDeaths(std::span<const Death> deaths) {
  for (const Death& death : deaths) {
    if (!death.lasts && Includes(death.object)) {
      changes_.AddDeath(death.at.event, {sites_.Of(death.object), death.object.size});
    }
  }
  return absl::OkStatus();
}

absl::Status LeakFinder::OnWatermark(const Moment& moment) {
  changes_.Drain(
      [&](uint64_t event, const Change& birth) {
        StartWindowsUpTo(event);
        levels_[birth.group].live += birth.size;
      },
      [&](uint64_t /*event*/, const Change& death) {
        Level& level = levels_[death.group];
        level.live -= death.size;
        level.low = std::min(level.low, level.live);
      });
  StartWindowsUpTo(moment.event);
  return absl::OkStatus();
}

void LeakFinder::StartWindowsUpTo(uint64_t event) {
  for (; windows_started_ < start_events_.size() && start_events_[windows_started_] <= event;
       ++windows_started_) {
    for (uint32_t group = 0; group < levels_.size(); ++group) {
      Level& level = levels_[group];
      if (windows_started_ > 0 && level.low != 0) lows_[group][windows_started_ - 1] = level.low;
      level.low = level.live;
    }
  }
}

absl::Status LeakFinder::OnHeap(HeapGraph& heap) {
  heap_ = std::move(heap);
  return absl::OkStatus();
}

std::vector<LeakFinder::Suspect> LeakFinder::FindGrowingSites() const {
  std::vector<Suspect> suspects;
  for (const auto& [group, lows] : lows_) {
    if (const std::optional<Growth> growth = FindLastingGrowth(lows, min_growth_)) {
      suspects.push_back({group, window_starts_[growth->first_window], growth->bytes});
    }
  }
  return suspects;
}

// Fills in the paths, and drops the suspects that the heap explains away.
void LeakFinder::Explain(std::vector<Suspect>& suspects) const {
  const HeapNames names(heap_, context_.definitions());
  const RootPaths paths(heap_);
  const std::vector<bool> collectable = FindCollectable(heap_, names, paths);

  std::vector<uint32_t> suspect_of(sites_.size(), kNoIndex);
  for (uint32_t i = 0; i < suspects.size(); ++i) suspect_of[suspects[i].group] = i;
  std::vector<std::vector<uint32_t>> gained(suspects.size());
  std::vector<uint64_t> gained_bytes(suspects.size());
  for (uint32_t node = 0; node < heap_.objects.size(); ++node) {
    const Object& object = heap_.objects[node];
    const uint32_t i = suspect_of[sites_.Of(object)];
    if (i == kNoIndex || !Includes(object)) continue;
    suspects[i].live.Add(object.size);
    if (object.birth.bytes <= suspects[i].since || collectable[node]) continue;
    const bool is_large = object.size > suspects[i].growth / 4;
    if (is_large && OnlyMakesRoom(node, suspects[i].since, heap_, names)) continue;
    gained[i].push_back(node);
    gained_bytes[i] += object.size;
  }

  for (uint32_t i = 0; i < suspects.size(); ++i) {
    if (gained_bytes[i] <= suspects[i].growth / 2) continue;
    // A cache that shares the site has only the younger objects.
    const auto older = std::span(gained[i]).first((gained[i].size() + 1) / 2);
    auto [node, path] = TypicalPath(older, names, paths);
    suspects[i].example = heap_.objects[node].id;
    suspects[i].path = std::move(path);
  }
  std::erase_if(suspects, [](const Suspect& suspect) { return suspect.path.empty(); });
}

absl::Status LeakFinder::Write(RowLimit limit, TableSink& sink) const {
  std::vector<Suspect> suspects;
  if (!allocates_only_at_first_) suspects = FindGrowingSites();
  if (!suspects.empty()) Explain(suspects);
  std::vector<uint32_t> order =
      Rank(suspects.size(), [&](uint32_t i) { return suspects[i].growth; });
  limit.Apply(order, sink);

  TableBuilder table(sites_.Schema({BytesColumn("growth_bytes"),
                                    BytesColumn("live_bytes"),
                                    CountColumn("live_objects"),
                                    BytesColumn("since"),
                                    IntegerColumn("example"),
                                    {"path", ColumnType::kText}}),
                     sink);
  for (const uint32_t i : order) {
    const Suspect& suspect = suspects[i];
    sites_.AddNames(suspect.group, table);
    table.AddRow(suspect.growth, suspect.live.bytes, suspect.live.objects, suspect.since,
                 suspect.example, suspect.path);
  }
  return table.Finish();
}

}  // namespace qtrtrace
