// What the random programs do not reach: causes, races, stated deaths, hooks and long traces.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "absl/strings/str_cat.h"
#include "tests/replay/collected_lives.h"

namespace qtrtrace {
namespace {

using testing::ElementsAre;
using testing::FieldsAre;

class LifetimeTest : public testing::Test {
 protected:
  explicit LifetimeTest(RunInfo run = {}) : trace_(std::move(run)) {}

  uint32_t SiteOf(Type type) { return trace_->Define(Site{trace_->Define(std::move(type))}); }
  uint64_t Latest() { return trace_->position() - 1; }

  ScratchTrace trace_;
  const uint32_t pair_ = SiteOf({.name = "Pair", .base_size = 24, .fields = {"a", "b"}});
  const uint32_t array_ = SiteOf({"Object[]", TypeKind::kReferenceArray, 16, 4});
  const uint32_t class_ =
      SiteOf({.name = "java.lang.Class", .base_size = 96, .fields = {"loader"}});
  const uint32_t weak_ = SiteOf({.name = "Weak", .fields = {"referent"}, .weak_slot = 0});
};

TEST_F(LifetimeTest, CauseIsWhatCutOffTheKeyObject) {
  const Handle holders[] = {trace_->New(pair_), trace_->NewArray(array_, 4),
                            trace_->NewArray(class_, 0)};
  std::vector<Handle> keys;
  std::vector<Handle> followers;
  for (const Handle holder : holders) {
    keys.push_back(trace_->New(pair_));
    followers.push_back(trace_->New(pair_));
    trace_->Store(keys.back(), 0, followers.back());
    trace_->Store(holder, 1, keys.back());
    trace_->Store(holder, 1, 0);
  }
  trace_->Root(holders[0]);
  trace_->Unroot(holders[0]);
  const CollectedLives lives = CollectLives(trace_.Finish());
  const Cause causes[] = {Cause::kField, Cause::kElement, Cause::kStatic};
  for (uint32_t i = 0; i < 3; ++i) {
    const Death& death = lives.deaths.at(followers[i]);
    EXPECT_EQ(std::tie(death.cause, death.key, death.holder, death.holder_type, death.slot),
              std::tuple(causes[i], keys[i], holders[i], i, 1));
  }
  EXPECT_EQ(lives.deaths.at(holders[0]).cause, Cause::kRoot);
  EXPECT_EQ(lives.deaths.at(holders[1]).cause, Cause::kFrame);
}

TEST_F(LifetimeTest, ThreadObjectIsARootUntilItsEnd) {
  const Handle ended = trace_->New(pair_);
  const Handle running = trace_->New(pair_);
  trace_->Add(EventKind::kThreadStart, 0, {ended});
  trace_->Add(EventKind::kThreadStart, 0, {running});
  trace_->Unroot(running, RootKind::kMonitor);
  trace_->Add(EventKind::kThreadEnd, 0, {ended});
  const CollectedLives lives = CollectLives(trace_.Finish(), {.stops = {UINT64_MAX}});
  EXPECT_EQ(lives.deaths.at(ended).at.event, Latest());
  EXPECT_EQ(lives.deaths.at(running).fate, Fate::kOutlived);
  EXPECT_THAT(lives.heaps.at(0).roots, ElementsAre(FieldsAre(0, RootKind::kThread)));
}

TEST_F(LifetimeTest, InitialObjectsDoNotMoveTheBytesClock) {
  const Handle initial = trace_->New(trace_->Define(Site{.origin = Origin::kInitial}));
  const Handle array = trace_->NewArray(array_, 3);
  const CollectedLives lives = CollectLives(trace_.Finish());
  EXPECT_EQ(lives.deaths.at(initial).object.size, 24);
  EXPECT_EQ(lives.deaths.at(array).object.birth.bytes, 32);
}

TEST_F(LifetimeTest, StoresAheadOfABirthAreKept) {
  trace_->Add(EventKind::kBirth, pair_, {1});
  trace_->Add(EventKind::kBirth, pair_, {3});
  trace_->Root(1);
  trace_->Store(1, 0, 2);
  trace_->StoreElement(2, 7, 3);
  trace_->Release(99);
  trace_->Add(EventKind::kSizedBirth, array_, {2}, {9});
  trace_->Store(1, 0, 0);
  const CollectedLives lives = CollectLives(trace_.Finish());
  EXPECT_EQ(lives.deaths.at(2).at.event, Latest());
  EXPECT_EQ(lives.deaths.at(3).at.event, Latest());
  EXPECT_EQ(lives.totals.never_born, 1);
}

TEST_F(LifetimeTest, EarlyMentionIsNotOfTheHandlesLastHolder) {
  const Handle handle = trace_->New(pair_);
  trace_->Add(EventKind::kRecycle);
  trace_->Release(handle);
  trace_->Add(EventKind::kBirth, pair_, {handle});
  const CollectedLives lives = CollectLives(trace_.Finish());
  EXPECT_EQ(lives.deaths.at(handle).at.event, 0);
  EXPECT_EQ(lives.deaths.at(handle + (ObjectId{1} << 32)).at.event, 3);
  EXPECT_EQ(lives.totals.born_twice, 0);
}

TEST_F(LifetimeTest, StatedDeathWinsOverAReference) {
  const Handle holder = trace_->New(pair_);
  const Handle held = trace_->New(pair_);
  trace_->Store(holder, 0, held);
  trace_->Add(EventKind::kDeath, 0, {held});
  trace_->Release(holder);
  const CollectedLives lives = CollectLives(trace_.Finish());
  EXPECT_EQ(lives.deaths.at(held).at.event, 3);
  EXPECT_EQ(lives.deaths.at(held).cause, Cause::kStated);
}

TEST_F(LifetimeTest, CutTraceIsUnsureOfWhatAWeakSlotNames) {
  const Handle weak = trace_->New(weak_);
  const Handle replaced = trace_->New(pair_);
  const Handle named = trace_->New(pair_);
  trace_->Store(weak, 0, replaced);
  trace_->Store(weak, 0, named);
  trace_->Add(EventKind::kHeld, 0, {weak});
  trace_->Add(EventKind::kSnapshot);
  const Handle late = trace_->New(pair_);
  const CollectedLives lives = CollectLives(trace_.Cut());
  EXPECT_EQ(lives.deaths.at(replaced).fate, Fate::kDied);
  for (const Handle unsure : {weak, named, late}) {
    EXPECT_EQ(lives.deaths.at(unsure).fate, Fate::kUnknown);
  }
}

TEST_F(LifetimeTest, StoreFarOutsideAnObjectIsRefused) {
  trace_->StoreElement(trace_->NewArray(array_, 1), UINT32_MAX, 0);
  ReplayObserver nobody;
  EXPECT_TRUE(absl::IsDataLoss(Replay(trace_.Finish(), nobody).status()));
}

TEST_F(LifetimeTest, FrameRootsAreTheFewestThatExplainTheHeap) {
  const Handle inner = trace_->New(pair_);
  const Handle outer = trace_->New(pair_);
  const Handle weak = trace_->New(weak_);
  trace_->Store(outer, 1, inner);
  trace_->Store(weak, 0, inner);
  trace_->Root(weak, RootKind::kJni);
  const uint64_t stop = Latest();
  trace_->Release(inner);
  trace_->Release(outer);
  const HeapGraph heap = Must(HeapAt(trace_.Finish(), stop));
  EXPECT_THAT(heap.roots,
              ElementsAre(FieldsAre(2, RootKind::kJni), FieldsAre(1, RootKind::kFrame)));
  EXPECT_THAT(heap.weak_edges, ElementsAre(FieldsAre(2, FieldsAre(0, 0))));
}

struct HookLog final : CollectedLives {
  Hooks hooks() const override { return {.events = KindMask({EventKind::kUse}), .stores = true}; }
  void OnStart(const ReplayState& replay) override { state = &replay; }
  void OnEvent(const Event& event, ObjectIndex first, ObjectIndex /*second*/) override {
    absl::StrAppend(&log, "use ", state->Describe(first).id, " at ", event.position, "; ");
  }
  void OnStore(const Store& store) override {
    absl::StrAppend(&log, "[", store.slot, "] ", state->Describe(store.old_value).id, ">",
                    state->Describe(store.value).id, "; ");
  }

  const ReplayState* state = nullptr;
  std::string log;
};

TEST_F(LifetimeTest, HooksSeeStoresWithTheirOldValues) {
  const Handle array = trace_->NewArray(array_, 3);
  trace_->StoreElement(array, 0, trace_->New(pair_));
  trace_->StoreElement(array, 1, trace_->New(pair_));
  trace_->Add(EventKind::kUse, 0, {array});
  trace_->Add(EventKind::kCopy, 0, {array, array}, {0, 1, 2});
  HookLog hooks;
  Must(Replay(trace_.Finish(), hooks));
  EXPECT_EQ(hooks.log, "[0] 0>2; [1] 0>3; use 1 at 5; [1] 3>2; [2] 0>3; ");
}

TEST_F(LifetimeTest, LatestEventsKeepEachObjectsLast) {
  struct LatestUses final : ReplayObserver {
    Hooks hooks() const override { return {.latest_events = KindMask({EventKind::kUse})}; }
    void OnEvent(const Event& event, ObjectIndex /*first*/, ObjectIndex /*second*/) override {
      positions.push_back(event.position);
    }
    std::vector<uint64_t> positions;
  } uses;
  const Handle first = trace_->New(pair_);
  const Handle second = trace_->New(pair_);
  for (const Handle object : {first, second, first, first})
    trace_->Add(EventKind::kUse, 0, {object});
  trace_->Store(first, 0, second);
  trace_->Add(EventKind::kRecycle);
  trace_->Add(EventKind::kBirth, pair_, {first});
  trace_->Add(EventKind::kUse, 0, {first});
  Must(Replay(trace_.Finish(), uses));
  EXPECT_THAT(uses.positions, ElementsAre(3, 5, 9));
}

TEST_F(LifetimeTest, ProgressCanCancel) {
  trace_->New(pair_);
  ReplayObserver nobody;
  const Progress never = [](std::string_view /*stage*/, double /*fraction*/) { return false; };
  EXPECT_TRUE(absl::IsCancelled(Replay(trace_.Finish(), nobody, {.progress = never}).status()));
}

// Long enough to leave the window for early mentions and the caches of both passes.
TEST_F(LifetimeTest, GarbageCyclesDoNotAccumulate) {
  constexpr uint32_t kRounds = 1'000'000;
  constexpr uint32_t kStride = 1021;
  trace_->Add(EventKind::kBirth, pair_, {1});
  trace_->Store(1, 1, 2);
  for (uint32_t round = 1; round <= kRounds; ++round) {
    trace_->Add(EventKind::kBirth, pair_, {round * kStride});
    trace_->Store(round * kStride, 0, round * kStride);
    trace_->Store(1, 0, round * kStride);
  }
  trace_->Add(EventKind::kBirth, pair_, {2});
  trace_->Release(1);
  struct Checker final : ReplayObserver {
    absl::Status OnDeaths(std::span<const Death> deaths) override {
      for (const Death& death : deaths) {
        const uint64_t round = death.object.id / kStride;
        const bool last = round == 0 || round == kRounds;
        right += death.at.event == (last ? 3 * kRounds + 3 : 3 * round + 4);
        highest_index = std::max(highest_index, death.object.index);
      }
      return absl::OkStatus();
    }
    uint32_t right = 0;
    ObjectIndex highest_index = 0;
  } checker;
  EXPECT_EQ(Must(Replay(trace_.Finish(), checker)).never_born, 0);
  EXPECT_EQ(checker.right, kRounds + 2);
  EXPECT_LT(checker.highest_index, kRounds / 10);
}

class StatedDeathsTest : public LifetimeTest {
 protected:
  StatedDeathsTest() : LifetimeTest({.deaths_stated = true}) {}
};

TEST_F(StatedDeathsTest, ObjectsDieOnlyWhenTheTraceSaysSo) {
  const Handle survivor = trace_->New(pair_);
  const Handle stated = trace_->New(pair_);
  const Handle its_child = trace_->New(pair_);
  trace_->Store(survivor, 0, stated);
  trace_->Store(stated, 0, its_child);
  trace_->Add(EventKind::kDeath, 0, {stated});
  const CollectedLives lives = CollectLives(trace_.Finish(), {.stops = {UINT64_MAX}});
  EXPECT_EQ(lives.deaths.at(stated).at.event, Latest());
  EXPECT_EQ(lives.deaths.at(survivor).fate, Fate::kOutlived);
  EXPECT_EQ(lives.deaths.at(its_child).fate, Fate::kOutlived);
  EXPECT_EQ(lives.heaps.at(0).objects.size(), 2);
  EXPECT_TRUE(lives.heaps.at(0).edges.empty());
}

}  // namespace
}  // namespace qtrtrace
