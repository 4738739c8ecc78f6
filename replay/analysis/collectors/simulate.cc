#include "qtrtrace/simulate.h"

#include <algorithm>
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

// Puts a replay's births, deaths and stores in order for the collectors.
class CollectorFeed final : public ReplayObserver {
 public:
  CollectorFeed(const Definitions& definitions, std::span<Collector* const> collectors)
      : definitions_(definitions), collectors_(collectors) {}

  Hooks hooks() const override { return {.events = kBirthKinds, .stores = true}; }

  void OnEvent(const Event& event, ObjectIndex born, ObjectIndex /*unused*/) override {
    addresses_[born] = next_address_;
    next_address_ += SizeOf(definitions_.types[definitions_.sites[event.operand].type],
                            event.numbers[0], definitions_.run->object_alignment);
  }

  void OnStore(const Store& store) override {
    if (store.value == 0 || store.weak) return;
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

  absl::Status OnWatermark(const Moment& /*moment*/) override {
    order_.Drain(
        [&](uint64_t /*event*/, const Placed& born) {
          // Short batches stay in the cache while one collector after another reads them.
          if (allocations_.size() == kBatchAllocations) Flush();
          allocations_.push_back({born.address, born.size, live_bytes_, born.site});
          live_bytes_ += born.size;
          time_ = born.address + born.size;
        },
        [&](uint64_t /*event*/, const Placed& dead) {
          deaths_.push_back({time_, dead.address, dead.size});
          live_bytes_ -= dead.size;
        });
    Flush();
    stores_.erase(stores_.begin(), stores_.begin() + std::exchange(stores_fed_, 0));
    return absl::OkStatus();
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

  void Flush() {
    const auto first = stores_.begin() + stores_fed_;
    const auto last =
        std::ranges::upper_bound(first, stores_.end(), time_, {}, &Collector::Store::time);
    for (Collector* collector : collectors_) collector->Run({allocations_, deaths_, {first, last}});
    stores_fed_ += last - first;
    allocations_.clear();
    deaths_.clear();
  }

  const Definitions& definitions_;
  std::span<Collector* const> collectors_;
  uint64_t next_address_ = 0;
  GrowingArray<uint64_t> addresses_;
  LifeOrder<Placed> order_;
  std::vector<Collector::Store> stores_;
  std::ptrdiff_t stores_fed_ = 0;

  // These trail the replay, being as of the last watermark.
  uint64_t time_ = 0;
  uint64_t live_bytes_ = 0;
  std::vector<Collector::Allocation> allocations_;
  std::vector<Collector::Death> deaths_;
};

template <typename Keep>
absl::Status WriteCollectorResults(std::span<Collector* const> collectors, Keep keep,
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
  for (const Collector* collector : collectors) {
    for (const CollectorResult& result : collector->Results()) {
      if (!keep(result)) continue;
      table.AddRow(result.collector, result.heap_bytes, result.nursery_bytes,
                   result.minor_collections, result.full_collections, result.copied_bytes,
                   result.promoted_bytes, result.marked_bytes, result.remembered_stores,
                   result.out_of_memory);
    }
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

  CollectorFeed feed(context.definitions(), collectors);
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
  return WriteCollectorResults(collectors, is_telling, context.sink);
}

const CommandRegistration kSimulateCommand({
    .name = "simulate",
    .summary = "What classic garbage collectors would do with this run",
    .description =
        "A row for each collector and size, all from one pass. Without --heap, the sizes are the "
        "powers of two from the first that is enough to the first that needs no full collection. "
        "`remembered_stores` put a young object into an old one.",
    .options = {{.name = "collector",
                 .type = OptionType::kTexts,
                 .help = "The collectors to simulate (default: all)",
                 .choices = {"semispace", "mark-sweep", "generational"}},
                {.name = "heap", .type = OptionType::kTexts, .help = "A heap size, such as 64MiB"},
                {.name = "nursery",
                 .type = OptionType::kTexts,
                 .help = "A nursery size (default: 256KiB, 1MiB, 4MiB and 16MiB)"}},
    .run = RunSimulate,
});

}  // namespace

absl::Status Simulate(const TraceReader& trace, std::span<Collector* const> collectors,
                      TableSink& sink, const Progress& progress) {
  CollectorFeed feed(trace.definitions(), collectors);
  QTR_RETURN_IF_ERROR(Replay(trace, feed, {.progress = progress}).status());
  return WriteCollectorResults(
      collectors, [](const CollectorResult& /*result*/) { return true; }, sink);
}

}  // namespace qtrtrace
