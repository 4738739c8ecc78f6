#include "qtrtrace/collectors.h"

#include <gtest/gtest.h>

#include <map>
#include <memory>
#include <random>
#include <tuple>
#include <vector>

namespace qtrtrace {
namespace {

auto Fields(const CollectorResult& r) {
  return std::tuple(r.minor_collections, r.full_collections, r.copied_bytes, r.promoted_bytes,
                    r.marked_bytes, r.remembered_stores, r.out_of_memory);
}

// Keeps every object and looks at each in every collection, where the real ones keep only sums.
class ModelCollector final : public Collector {
 public:
  ModelCollector(uint64_t heap, uint64_t nursery) : heap_(heap), nursery_(nursery) {}

  void OnAllocation(const Allocation& allocation) override {
    if (result_.out_of_memory) return;
    if (nursery_ == 0) {
      if (BytesAged(0, kOld) + allocation.size > heap_) CollectAll(allocation.size);
    } else if (BytesAged(0, 0) != 0 && BytesAged(0, 0) + allocation.size > nursery_) {
      CollectYoung();
      const uint64_t reserved = std::max(nursery_, allocation.size);
      if (BytesAged(0, kOld) + reserved > heap_) CollectAll(reserved);
    }
    objects_[allocation.address] = {allocation.size};
  }
  void OnDeath(const Death& death) override { objects_[death.address].dead = true; }
  void OnStore(const Store& store) override {
    if (!result_.out_of_memory && objects_[store.holder].age == kOld &&
        objects_[store.value].age != kOld) {
      ++result_.remembered_stores;
    }
  }
  std::vector<CollectorResult> Results() const override { return {result_}; }

 private:
  static constexpr int kOld = 2;
  struct Held {
    uint64_t size = 0;
    int age = 0;
    bool dead = false;
  };

  uint64_t BytesAged(int least, int most) const {
    uint64_t bytes = 0;
    for (const auto& [address, held] : objects_) {
      if (least <= held.age && held.age <= most) bytes += held.size;
    }
    return bytes;
  }

  void CollectYoung() {
    ++result_.minor_collections;
    std::erase_if(objects_, [](const auto& o) { return o.second.dead && o.second.age != kOld; });
    result_.copied_bytes += BytesAged(0, 1);
    result_.promoted_bytes += BytesAged(1, 1);
    for (auto& [address, held] : objects_) held.age = std::min(held.age + 1, kOld);
  }

  void CollectAll(uint64_t needed) {
    ++result_.full_collections;
    std::erase_if(objects_, [](const auto& entry) { return entry.second.dead; });
    result_.marked_bytes += BytesAged(0, kOld);
    result_.out_of_memory = BytesAged(0, kOld) + needed > heap_;
  }

  uint64_t heap_;
  uint64_t nursery_;
  std::map<uint64_t, Held> objects_;
  CollectorResult result_;
};

// Feeds the same random run, in batches of random length, and returns the first result.
CollectorResult RunRandomly(Collector& collector, uint32_t seed) {
  std::mt19937 random(seed);
  std::vector<Collector::Allocation> live;
  uint64_t time = 0;
  uint64_t live_bytes = 0;
  for (int batch = 0; batch < 10; ++batch) {
    std::vector<Collector::Allocation> allocations;
    std::vector<Collector::Death> deaths;
    std::vector<Collector::Store> stores;
    for (uint32_t steps = random() % 200; steps > 0; --steps) {
      const uint32_t action = live.empty() ? 0 : random() % 10;
      if (action < 4) {
        const uint64_t size = random() % 100 == 0 ? 600 : 16 + 8 * (random() % 5);
        allocations.push_back(live.emplace_back(Collector::Allocation{time, size, live_bytes, 0}));
        time += size;
        live_bytes += size;
      } else if (action < 7 || live.size() > 60) {
        const auto dying = live.begin() + static_cast<int>(random() % live.size());
        deaths.push_back({time, dying->address, dying->size});
        live_bytes -= dying->size;
        live.erase(dying);
      } else {
        stores.push_back(
            {time, live[random() % live.size()].address, live[random() % live.size()].address});
      }
    }
    collector.Run({allocations, deaths, stores});
  }
  return collector.Results().front();
}

TEST(CollectorsTest, AgreeWithAModelThatKeepsEveryObject) {
  int out_of_memory = 0;
  for (uint32_t seed = 0; seed < 200; ++seed) {
    SCOPED_TRACE(seed);
    const uint64_t heap = 2000 + uint64_t{24} * seed;
    const uint64_t nursery = 200 + uint64_t{8} * (seed % 90);

    ModelCollector whole(heap, 0);
    CollectorResult expected = RunRandomly(whole, seed);
    EXPECT_GT(expected.full_collections, 0);
    out_of_memory += expected.out_of_memory ? 1 : 0;
    ASSERT_EQ(Fields(RunRandomly(*MakeMarkSweepCollector(heap), seed)), Fields(expected));
    std::swap(expected.marked_bytes, expected.copied_bytes);
    ASSERT_EQ(Fields(RunRandomly(*MakeSemispaceCollector(2 * heap), seed)), Fields(expected));

    ModelCollector generational(heap, nursery);
    expected = RunRandomly(generational, seed);
    EXPECT_GT(expected.remembered_stores, 0);
    ASSERT_EQ(Fields(RunRandomly(*MakeGenerationalCollector(nursery, {&heap, 1}), seed)),
              Fields(expected));
  }
  EXPECT_GT(out_of_memory, 10);
  EXPECT_LT(out_of_memory, 190);
}

}  // namespace
}  // namespace qtrtrace
