#include <gtest/gtest.h>

#include <set>

#include "qtrtrace/command.h"
#include "qtrtrace/object_ids.h"
#include "tests/replay/collected_lives.h"
#include "tests/replay/random_program.h"

namespace qtrtrace {
namespace {

void ExpectSameHeap(const HeapGraph& heap, const TrueHeap& truth) {
  TrueHeap replayed;
  for (uint32_t node = 0; node < heap.objects.size(); ++node) {
    auto& edges = replayed.objects[heap.objects[node].id];
    for (const auto& edge : heap.Referents(node)) edges[edge.slot] = heap.objects[edge.target].id;
  }
  EXPECT_EQ(replayed.objects, truth.objects);

  std::set<uint32_t> reached;
  std::vector<uint32_t> pending;
  for (const HeapGraph::Root& root : heap.roots) pending.push_back(root.node);
  while (!pending.empty()) {
    const uint32_t node = pending.back();
    pending.pop_back();
    if (!reached.insert(node).second) continue;
    for (const auto& edge : heap.Referents(node)) pending.push_back(edge.target);
  }
  EXPECT_EQ(reached.size(), heap.objects.size());
}

TEST(ReplayPropertyTest, EqualsBruteForceReachability) {
  uint64_t cyclic = 0;
  uint64_t reused = 0;
  for (uint64_t seed = 0; seed < 3000 && !HasFailure(); ++seed) {
    SCOPED_TRACE(seed);
    ScratchTrace scratch({}, {.chunk_events = seed % 3 == 0 ? 17U : 1000U});
    const RandomRun truth = RunRandomProgram(seed, scratch);
    const TraceReader& trace = scratch.Finish();
    ReplayOptions options{.cycle_search_period = std::array{0U, 1U, 2U, 7U, 40U}[seed % 5]};
    for (const auto& [position, heap] : truth.heaps) {
      if (seed % 2 == 0) options.stops.push_back(position);
    }
    const CollectedLives lives = CollectLives(trace, options);

    ASSERT_EQ(lives.deaths.size(), truth.lives.size());
    for (const auto& [id, life] : truth.lives) {
      const Death& death = lives.deaths.at(id);
      ASSERT_EQ(death.object.site, life.site) << id;
      ASSERT_EQ(death.object.thread, life.thread) << id;
      ASSERT_EQ(death.object.size, life.size) << id;
      ASSERT_EQ(death.object.birth, life.birth) << id;
      ASSERT_EQ(death.fate, life.death ? Fate::kDied : Fate::kOutlived) << id;
      if (!life.death) continue;
      ASSERT_EQ(death.at.event, life.death->event) << id;
      ASSERT_EQ(death.at, *life.death) << id;
      ASSERT_EQ(death.in_cycle, life.in_cycle) << id;
      ASSERT_EQ(truth.lives.at(death.key).death, life.death) << id;
      cyclic += life.in_cycle;
      reused += id >> 32 != 0 && truth.lives.contains(static_cast<Handle>(id));
    }
    ASSERT_EQ(lives.heaps.size(), options.stops.size());
    for (const HeapGraph& heap : lives.heaps) ExpectSameHeap(heap, truth.heaps.at(heap.at.event));
  }
  EXPECT_GT(cyclic, 5000);
  EXPECT_GT(reused, 5000);
}

TEST(ReplayPropertyTest, TrueSnapshotsVerify) {
  int64_t edges = 0;
  for (uint64_t seed = 0; seed < 500; ++seed) {
    ScratchTrace scratch;
    RunRandomProgram(seed, scratch);
    const TraceReader& trace = scratch.Finish();
    if (trace.chunks(ChunkKind::kSnapshotPart).empty()) continue;
    const Table result = Must(Query(trace, "verify"));
    ASSERT_EQ(result.Get<int64_t>(0, "mismatches"), 0) << seed << ": " << result.notes().front();
    ASSERT_EQ(result.Get<int64_t>(0, "races"), 0) << seed;
    ASSERT_EQ(result.Get<int64_t>(0, "unlisted"), 0) << seed;
    edges += *result.Get<int64_t>(0, "edges_checked");
  }
  EXPECT_GT(edges, 10000);
}

TEST(ReplayPropertyTest, IdsWithoutAReplayEqualItsOwn) {
  struct Comparer final : ReplayObserver {
    Hooks hooks() const override { return {.events = kAllKinds}; }
    void OnStart(const ReplayState& replay) override { state = &replay; }
    void OnEvent(const Event& event, ObjectIndex first, ObjectIndex second) override {
      EXPECT_EQ(ids.Of(event.objects[0], event.position), state->Describe(first).id);
      EXPECT_EQ(ids.Of(event.objects[1], event.position), state->Describe(second).id);
      recycled += state->Describe(first).id != event.objects[0];
    }
    ObjectIds ids;
    const ReplayState* state = nullptr;
    uint64_t recycled = 0;
  } comparer;
  for (uint64_t seed = 0; seed < 300 && !HasFailure(); ++seed) {
    ScratchTrace scratch({}, {.chunk_events = 11});
    RunRandomProgram(seed, scratch);
    const TraceReader& trace = scratch.Finish();
    comparer.ids = Must(ObjectIds::Read(trace));
    Must(Replay(trace, comparer));
  }
  EXPECT_GT(comparer.recycled, 1000);
}

TEST(ReplayPropertyTest, CutTraceReportsOnlyTrueDeaths) {
  uint64_t certain = 0;
  for (uint64_t seed = 0; seed < 150 && !HasFailure(); ++seed) {
    ScratchTrace scratch({}, {.chunk_events = 11});
    const RandomRun truth = RunRandomProgram(seed, scratch);
    const TraceReader& whole = scratch.Finish();
    const std::string bytes = scratch.Load();
    for (const ChunkInfo& chunk : whole.chunks(ChunkKind::kEvents)) {
      const ScratchFile cut;
      cut.Save(bytes.substr(0, chunk.offset));
      for (const auto& [id, death] : CollectLives(*Must(TraceReader::Open(cut.path()))).deaths) {
        ASSERT_NE(death.fate, Fate::kOutlived);
        if (death.fate == Fate::kUnknown) {
          const std::optional<Moment>& true_death = truth.lives.at(id).death;
          ASSERT_LE(death.at.event, true_death.value_or(death.at).event) << "seed " << seed;
          continue;
        }
        ASSERT_EQ(death.at, truth.lives.at(id).death) << "seed " << seed << ", object " << id;
        ++certain;
      }
    }
  }
  EXPECT_GT(certain, 1000);
}

}  // namespace
}  // namespace qtrtrace
