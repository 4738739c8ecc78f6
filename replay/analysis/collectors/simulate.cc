#include "qtrtrace/simulate.h"

#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "qtrtrace/command.h"
#include "qtrtrace/life_order.h"
#include "qtrtrace/locate.h"
#include "qtrtrace/status_macros.h"
#include "qtrtrace/table_builder.h"
#include "replay/engine/graph/growing_array.h"
#include "replay/table/columns.h"

namespace qtrtrace {
namespace {

constexpr std::array kWorkCounts = {
    &CollectorResult::minor_collections, &CollectorResult::full_collections,
    &CollectorResult::copied_bytes,      &CollectorResult::promoted_bytes,
    &CollectorResult::marked_bytes,      &CollectorResult::remembered_stores};

// The positions at which the collectors' work starts and stops counting, in turn. Announcing the
// heap of a late start is no work of theirs.
absl::StatusOr<std::vector<uint64_t>> CountedEdges(const TraceReader& trace, const Window& window,
                                                   const Progress& progress) {
  QTR_ASSIGN_OR_RETURN(const uint64_t start, LocateLateStart(trace, progress));
  if (window.is_whole()) return std::vector<uint64_t>{start, UINT64_MAX};
  std::vector<uint64_t> edges;
  for (const auto& [begin, end] : window.stretches()) {
    edges.insert(edges.end(), {std::max(begin.event, start), std::max(end.event, start)});
  }
  if (edges.empty()) edges = {0, 0};
  return edges;
}

// Puts a replay's births, deaths and stores in order for the collectors. They get all up to the
// last edge, so that the heap is in its true state whenever their work counts.
class CollectorFeed final : public ReplayObserver {
 public:
  CollectorFeed(const Definitions& definitions, std::span<Collector* const> collectors,
                std::vector<uint64_t> edges)
      : definitions_(definitions), collectors_(collectors), edges_(std::move(edges)) {
    // Collectors that count from the start are asked for their results only once.
    if (edges_.front() == 0) {
      ++edges_passed_;
      stores_before_edge_.push_back(0);
    }
    next_edge_ = next_store_edge_ = edges_[edges_passed_];
  }

  Hooks hooks() const override { return {.events = kBirthKinds, .stores = true}; }
  void OnStart(const ReplayState& state) override { state_ = &state; }

  void OnEvent(const Event& event, ObjectIndex born, ObjectIndex /*unused*/) override {
    addresses_[born] = next_address_;
    next_address_ += SizeOf(definitions_.types[definitions_.sites[event.operand].type],
                            event.numbers[0], definitions_.run->object_alignment);
  }

  void OnStore(const Store& store) override {
    if (store.value == 0 || store.weak) return;
    if (next_store_edge_ != UINT64_MAX) [[unlikely]]
      PlaceEdgesAmongStores(state_->now().event);
    const uint64_t holder = addresses_[store.holder];
    stores_.push_back({next_address_, holder, addresses_[store.value]});
  }

  absl::Status OnBirths(std::span<const Object> births) override {
    for (const Object& object : births) order_.AddBirth(object.birth.event, Place(object));
    return absl::OkStatus();
  }

  absl::Status OnDeaths(std::span<const Death> deaths) override {
    for (const Death& death : deaths) {
      if (!death.lasts) order_.AddDeath(death.at.event, Place(death.object));
    }
    return absl::OkStatus();
  }

  absl::Status OnWatermark(const Moment& moment) override {
    order_.Drain(
        [&](uint64_t event, const Placed& born) {
          while (event >= next_edge_) PassEdge();
          // Short batches stay in the cache while one collector after another reads them.
          if (allocations_.size() == kBatchAllocations) Flush();
          allocations_.push_back({born.address, born.size, live_bytes_, born.site});
          live_bytes_ += born.size;
          time_ = born.address + born.size;
        },
        [&](uint64_t event, const Placed& dead) {
          while (event >= next_edge_) PassEdge();
          deaths_.push_back({time_, dead.address, dead.size});
          live_bytes_ -= dead.size;
        });
    while (moment.event >= next_edge_) PassEdge();
    Flush();
    stores_dropped_ += stores_fed_;
    stores_.erase(stores_.begin(), stores_.begin() + std::exchange(stores_fed_, 0));
    return absl::OkStatus();
  }

  // After the replay: the work that counts.
  std::vector<CollectorResult> Finish() {
    if (edges_passed_ < edges_.size()) PassEdge();
    return std::move(results_);
  }

 private:
  static constexpr size_t kBatchAllocations = 2048;

  struct Placed {
    uint64_t address;
    uint64_t size;
    uint32_t site;
  };

  Placed Place(const Object& object) {
    return {addresses_[object.index], object.size, object.site};
  }

  void PlaceEdgesAmongStores(uint64_t event) {
    while (event >= next_store_edge_) {
      stores_before_edge_.push_back(stores_dropped_ + std::ssize(stores_));
      next_store_edge_ = EdgeAt(stores_before_edge_.size());
    }
  }

  uint64_t EdgeAt(size_t index) const { return index < edges_.size() ? edges_[index] : UINT64_MAX; }

  // The counts lose the collectors' totals at an opening, modulo 2^64, and gain them at its end.
  [[gnu::noinline]] void PassEdge() {
    Flush();
    const bool opens = edges_passed_ % 2 == 0;
    size_t row = 0;
    for (const Collector* collector : collectors_) {
      for (CollectorResult& total : collector->Results()) {
        if (row == results_.size()) results_.emplace_back();
        for (const auto count : kWorkCounts) {
          total.*count = results_[row].*count + (opens ? -(total.*count) : total.*count);
        }
        results_[row++] = std::move(total);
      }
    }
    next_edge_ = EdgeAt(++edges_passed_);
  }

  void Flush() {
    const auto first = stores_.begin() + stores_fed_;
    const auto limit =
        edges_passed_ < stores_before_edge_.size()
            ? stores_.begin() + (stores_before_edge_[edges_passed_] - stores_dropped_)
            : stores_.end();
    const auto last = std::ranges::upper_bound(first, limit, time_, {}, &Collector::Store::time);
    if (edges_passed_ < edges_.size()) {
      for (Collector* collector : collectors_) {
        collector->Run({allocations_, deaths_, {first, last}});
      }
    }
    stores_fed_ += last - first;
    allocations_.clear();
    deaths_.clear();
  }

  const Definitions& definitions_;
  std::span<Collector* const> collectors_;
  const std::vector<uint64_t> edges_;
  const ReplayState* state_ = nullptr;
  uint64_t next_address_ = 0;
  GrowingArray<uint64_t> addresses_;
  LifeOrder<Placed> order_;
  std::vector<Collector::Store> stores_;
  std::ptrdiff_t stores_fed_ = 0;
  std::ptrdiff_t stores_dropped_ = 0;
  // A store's time does not tell on which side of an edge it is.
  std::vector<std::ptrdiff_t> stores_before_edge_;
  uint64_t next_store_edge_ = 0;

  // These trail the replay, being as of the last watermark.
  uint64_t time_ = 0;
  uint64_t live_bytes_ = 0;
  std::vector<Collector::Allocation> allocations_;
  std::vector<Collector::Death> deaths_;
  size_t edges_passed_ = 0;
  uint64_t next_edge_ = 0;
  std::vector<CollectorResult> results_;
};

template <typename Keep>
absl::Status WriteCollectorResults(const std::vector<CollectorResult>& results, Keep keep,
                                   TableSink& sink) {
  TableBuilder table({{NameColumn("collector"),
                       BytesColumn("heap_bytes"),
                       BytesColumn("nursery_bytes"),
                       CountColumn("minor_collections"),
                       CountColumn("full_collections"),
                       BytesColumn("copied_bytes"),
                       BytesColumn("promoted_bytes"),
                       BytesColumn("marked_bytes"),
                       CountColumn("remembered_stores"),
                       {"out_of_memory", ColumnType::kBool}}},
                     sink);
  for (const CollectorResult& result : results) {
    if (!keep(result)) continue;
    table.AddRow(result.collector, result.heap_bytes, result.nursery_bytes,
                 result.minor_collections, result.full_collections, result.copied_bytes,
                 result.promoted_bytes, result.marked_bytes, result.remembered_stores,
                 result.out_of_memory);
  }
  return table.Finish();
}

absl::StatusOr<std::vector<uint64_t>> SizesOption(const CommandContext& context,
                                                  const std::string& option,
                                                  std::vector<uint64_t> by_default) {
  if (context.Texts(option).empty()) return by_default;
  std::vector<uint64_t> sizes;
  for (const std::string& text : context.Texts(option)) {
    const std::optional<uint64_t> size = ParseBytes(text);
    if (!size || *size == 0) {
      return absl::InvalidArgumentError("--" + option + " takes a size such as 64MiB, not '" +
                                        text + "'");
    }
    sizes.push_back(*size);
  }
  return sizes;
}

absl::Status RunSimulate(CommandContext& context) {
  constexpr uint64_t kMebibyte = 1 << 20;
  std::vector<uint64_t> sweep;
  for (uint64_t size = kMebibyte; size <= kMebibyte << 16; size *= 2) sweep.push_back(size);
  QTR_ASSIGN_OR_RETURN(const std::vector<uint64_t> heaps, SizesOption(context, "heap", sweep));
  QTR_ASSIGN_OR_RETURN(
      const std::vector<uint64_t> nurseries,
      SizesOption(context, "nursery", {kMebibyte / 4, kMebibyte, 4 * kMebibyte, 16 * kMebibyte}));

  const std::vector<std::string> names = context.Texts("collector");
  std::vector<std::unique_ptr<Collector>> owned;
  if (MatchesAny(names, "semispace")) {
    for (const uint64_t heap : heaps) owned.push_back(MakeSemispaceCollector(heap));
  }
  if (MatchesAny(names, "mark-sweep")) {
    for (const uint64_t heap : heaps) owned.push_back(MakeMarkSweepCollector(heap));
  }
  if (MatchesAny(names, "generational")) {
    if (std::ranges::min(nurseries) >= std::ranges::max(heaps)) {
      return absl::InvalidArgumentError("no --heap is larger than a --nursery");
    }
    for (const uint64_t size : nurseries) owned.push_back(MakeGenerationalCollector(size, heaps));
  }
  std::vector<Collector*> collectors(owned.size());
  std::ranges::transform(owned, collectors.begin(), &std::unique_ptr<Collector>::get);

  QTR_ASSIGN_OR_RETURN(std::vector<uint64_t> edges,
                       CountedEdges(context.trace(), context.filter.window(), context.progress));
  CollectorFeed feed(context.definitions(), collectors, std::move(edges));
  QTR_RETURN_IF_ERROR(context.Replay(feed).status());

  // Of the default sweep, only the sizes from the first that is enough to the first that is never
  // full say anything.
  const bool is_sweep = context.Texts("heap").empty();
  CollectorResult never_full;
  const auto is_telling = [&](const CollectorResult& result) {
    if (!is_sweep) return true;
    if (result.out_of_memory) return result.heap_bytes == sweep.back();
    if (result.collector == never_full.collector &&
        result.nursery_bytes == never_full.nursery_bytes) {
      return false;
    }
    if (result.full_collections == 0) never_full = result;
    return true;
  };
  return WriteCollectorResults(feed.Finish(), is_telling, context.sink);
}

const CommandRegistration kSimulateCommand({
    .name = "simulate",
    .summary = "What classic garbage collectors would do with this run",
    .description =
        "A row for each collector and size, all from one pass. Without --heap, the sizes are the "
        "powers of two from the first that is enough to the first that needs no full collection. "
        "`remembered_stores` put a young object into an old one. With a window, the collectors run "
        "from "
        "the start of the trace, and only their work while the window is open counts.",
    .options = {{.name = "collector",
                 .type = OptionType::kTexts,
                 .help = "The collectors to simulate (default: all)",
                 .choices = {"semispace", "mark-sweep", "generational"}},
                {.name = "heap", .type = OptionType::kTexts, .help = "A heap size, such as 64MiB"},
                {.name = "nursery",
                 .type = OptionType::kTexts,
                 .help = "A nursery size (default: 256KiB, 1MiB, 4MiB and 16MiB)"}},
    .filters = kTimeFilter,
    .run = RunSimulate,
});

}  // namespace

absl::Status Simulate(const TraceReader& trace, std::span<Collector* const> collectors,
                      TableSink& sink, const Progress& progress, const Window& window) {
  QTR_ASSIGN_OR_RETURN(std::vector<uint64_t> edges, CountedEdges(trace, window, progress));
  CollectorFeed feed(trace.definitions(), collectors, std::move(edges));
  QTR_RETURN_IF_ERROR(Replay(trace, feed, {.progress = progress}).status());
  return WriteCollectorResults(
      feed.Finish(), [](const CollectorResult& /*result*/) { return true; }, sink);
}

}  // namespace qtrtrace
