#include "qtrtrace/collectors.h"

#include <algorithm>
#include <utility>

namespace qtrtrace {
namespace {

// Hands on the entries up to and including `time`, and drops them from the span.
template <typename Entry, typename Handler>
void ConsumeUntil(uint64_t time, std::span<const Entry>& entries, Handler handle) {
  size_t count = 0;
  for (; count < entries.size() && entries[count].time <= time; ++count) handle(entries[count]);
  entries = entries.subspan(count);
}

// Drops the allocations that end at or below `limit`, and the first one that does not, which it
// returns. Null if there is none.
const Collector::Allocation* TakeFirstBeyond(uint64_t limit,
                                             std::span<const Collector::Allocation>& allocations) {
  const auto beyond = std::ranges::partition_point(allocations, [&](const auto& allocation) {
    return allocation.address + allocation.size <= limit;
  });
  if (beyond == allocations.end()) return nullptr;
  allocations = {beyond + 1, allocations.end()};
  return &*beyond;
}

// Traces the whole heap whenever its usable part is full.
class WholeHeapCollector : public Collector {
 public:
  WholeHeapCollector(CollectorResult result, uint64_t usable_bytes,
                     uint64_t CollectorResult::* traced_bytes)
      : result_(std::move(result)),
        usable_bytes_(usable_bytes),
        traced_bytes_(traced_bytes),
        full_at_(usable_bytes) {}

  void Run(const Batch& batch) override {
    std::span<const Allocation> allocations = batch.allocations;
    while (!result_.out_of_memory) {
      const Allocation* trigger = TakeFirstBeyond(full_at_, allocations);
      if (trigger == nullptr) break;
      ++result_.full_collections;
      result_.*traced_bytes_ += trigger->live_bytes;
      result_.out_of_memory = trigger->live_bytes + trigger->size > usable_bytes_;
      full_at_ = trigger->address + (usable_bytes_ - trigger->live_bytes);
    }
  }

  std::vector<CollectorResult> Results() const override { return {result_}; }

 private:
  CollectorResult result_;
  uint64_t usable_bytes_;
  uint64_t CollectorResult::* traced_bytes_;
  uint64_t full_at_;
};

// The nursery behaves the same in every heap size, so it is simulated once for all of them.
class GenerationalCollector : public Collector {
 public:
  GenerationalCollector(uint64_t nursery_bytes, std::span<const uint64_t> heap_sizes)
      : nursery_bytes_(nursery_bytes) {
    for (const uint64_t heap_bytes : heap_sizes) {
      if (heap_bytes <= nursery_bytes) continue;
      heaps_.push_back({.result = {.collector = "generational",
                                   .heap_bytes = heap_bytes,
                                   .nursery_bytes = nursery_bytes}});
    }
  }

  void Run(const Batch& batch) override {
    Batch rest = batch;
    while (const Allocation* trigger =
               TakeFirstBeyond(nursery_start_ + nursery_bytes_, rest.allocations)) {
      // An object larger than the nursery has it to itself.
      if (trigger->address == nursery_start_) continue;
      Advance(trigger->address, rest);
      CollectNursery(*trigger);
    }
    Advance(UINT64_MAX, rest);
  }

  std::vector<CollectorResult> Results() const override {
    std::vector<CollectorResult> results;
    for (const Heap& heap : heaps_) results.push_back(heap.result);
    return results;
  }

 private:
  struct Heap {
    CollectorResult result;
    uint64_t old_bytes = 0;  // Dead objects included.
  };

  void Advance(uint64_t time, Batch& rest) {
    uint64_t dead_in_nursery = 0;
    uint64_t dead_young = 0;
    ConsumeUntil(time, rest.deaths, [&](const Death& death) {
      dead_in_nursery += death.address >= nursery_start_ ? death.size : 0;
      dead_young += death.address >= young_start_ ? death.size : 0;
    });
    dead_in_nursery_ += dead_in_nursery;
    live_survivors_ -= dead_young - dead_in_nursery;

    uint64_t remembered = 0;
    ConsumeUntil(time, rest.stores, [&](const Store& store) {
      remembered += store.holder < young_start_ && store.value >= young_start_ ? 1 : 0;
    });
    for (Heap& heap : heaps_) {
      if (!heap.result.out_of_memory) heap.result.remembered_stores += remembered;
    }
  }

  void CollectNursery(const Allocation& trigger) {
    const uint64_t promoted = live_survivors_;
    live_survivors_ = trigger.address - nursery_start_ - std::exchange(dead_in_nursery_, 0);
    young_start_ = std::exchange(nursery_start_, trigger.address);
    for (auto& [result, old_bytes] : heaps_) {
      if (result.out_of_memory) continue;
      ++result.minor_collections;
      result.copied_bytes += promoted + live_survivors_;
      result.promoted_bytes += promoted;
      old_bytes += promoted;
      const uint64_t reserved = std::max(nursery_bytes_, trigger.size);
      if (old_bytes + live_survivors_ + reserved <= *result.heap_bytes) continue;
      ++result.full_collections;
      result.marked_bytes += trigger.live_bytes;
      old_bytes = trigger.live_bytes - live_survivors_;
      result.out_of_memory = trigger.live_bytes + reserved > *result.heap_bytes;
    }
  }

  uint64_t nursery_bytes_;
  // Addresses from young_start_ to nursery_start_ have survived once.
  uint64_t young_start_ = 0;
  uint64_t nursery_start_ = 0;
  uint64_t live_survivors_ = 0;
  uint64_t dead_in_nursery_ = 0;
  std::vector<Heap> heaps_;
};

}  // namespace

void Collector::Run(const Batch& batch) {
  Batch rest = batch;
  // Stores go first, since an object is alive when it is stored.
  const auto advance = [&](uint64_t time) {
    ConsumeUntil(time, rest.stores, [&](const Store& store) { OnStore(store); });
    ConsumeUntil(time, rest.deaths, [&](const Death& death) { OnDeath(death); });
  };
  for (const Allocation& allocation : batch.allocations) {
    advance(allocation.address);
    OnAllocation(allocation);
  }
  advance(UINT64_MAX);
}

std::unique_ptr<Collector> MakeSemispaceCollector(uint64_t heap_bytes) {
  return std::make_unique<WholeHeapCollector>(
      CollectorResult{.collector = "semispace", .heap_bytes = heap_bytes}, heap_bytes / 2,
      &CollectorResult::copied_bytes);
}

std::unique_ptr<Collector> MakeMarkSweepCollector(uint64_t heap_bytes) {
  return std::make_unique<WholeHeapCollector>(
      CollectorResult{.collector = "mark-sweep", .heap_bytes = heap_bytes}, heap_bytes,
      &CollectorResult::marked_bytes);
}

std::unique_ptr<Collector> MakeGenerationalCollector(uint64_t nursery_bytes,
                                                     std::span<const uint64_t> heap_sizes) {
  return std::make_unique<GenerationalCollector>(nursery_bytes, heap_sizes);
}

}  // namespace qtrtrace
