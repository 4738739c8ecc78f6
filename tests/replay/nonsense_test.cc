#include <gtest/gtest.h>

#include <random>

#include "tests/replay/collected_lives.h"

namespace qtrtrace {
namespace {

// Events that no program could cause: stores to the unborn, handles born twice, null holders,
// deaths of the living. Each birth must still be reported once, and then its death.
TEST(NonsenseTest, EveryBirthGetsOneDeath) {
  struct Counter final : ReplayObserver {
    Hooks hooks() const override {
      return {.events = hooked, .stores = hooked != 0, .frames = true};
    }
    absl::Status OnBirths(std::span<const Object> births) override {
      for (const Object& object : births) EXPECT_TRUE(alive.insert(object.index).second);
      return absl::OkStatus();
    }
    absl::Status OnDeaths(std::span<const Death> deaths) override {
      for (const Death& death : deaths) {
        EXPECT_EQ(alive.erase(death.object.index), 1);
        EXPECT_LE(death.object.birth.event, death.at.event);
      }
      dead += deaths.size();
      return absl::OkStatus();
    }
    uint32_t hooked = 0;
    std::set<ObjectIndex> alive;
    size_t dead = 0;
  };
  constexpr EventKind kCommon[] = {EventKind::kBirth, EventKind::kSizedBirth,
                                   EventKind::kFieldStore, EventKind::kFieldStore};
  for (uint64_t seed = 0; seed < 2000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    std::mt19937 random(seed);
    const auto below = [&](uint32_t limit) { return static_cast<uint32_t>(random() % limit); };
    const auto any_handle = [&] { return below(6) + (below(3) << 20); };
    ScratchTrace scratch({.deaths_stated = seed % 5 == 0}, {.chunk_events = 50});
    for (uint32_t i = 0; i < 6; ++i) {
      scratch->Define(Site{scratch->Define(
          Type{"T", static_cast<TypeKind>(below(3)), 16, 4, std::vector<std::string>(below(6)),
               below(3) == 0 ? below(6) : kNoIndex, below(3) == 0 ? any_handle() : 0})});
      scratch->Define(Method{});
      scratch->Define(Pause{});
      scratch->Define(Incident{});
      scratch->Define(Label{});
    }
    size_t births = 0;
    for (int i = 0; i < 150; ++i) {
      const EventKind kind =
          below(2) == 0 ? kCommon[below(4)] : static_cast<EventKind>(below(kEventKindCount));
      births += IsBirth(kind);
      scratch->Add(kind, below(6), {std::max<Handle>(any_handle(), IsBirth(kind)), any_handle()},
                   {below(6), below(6), below(6)});
    }
    Counter counter;
    counter.hooked = seed % 2 == 0 ? kAllKinds : 0;
    Must(Replay(seed % 7 == 0 ? scratch.Cut() : scratch.Finish(), counter,
                {.stops = {below(150)}, .cycle_search_period = below(20)}));
    ASSERT_EQ(counter.dead, births);
  }
}

}  // namespace
}  // namespace qtrtrace
