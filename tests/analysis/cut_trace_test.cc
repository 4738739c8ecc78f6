// A cut trace counts as live only what it shows to be, and gives the rest apart.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "qtrtrace/command.h"
#include "tests/support/scratch_trace.h"

namespace qtrtrace {
namespace {

constexpr int64_t kSize = 1024;
constexpr int64_t kKept = 10;
constexpr int64_t kChurn = 1000;

// kKept objects live throughout. Beside them, one object at a time is alive: first kChurn that a
// weak slot goes on naming, then one that the snapshot sees in a frame, then kChurn more.
class CutTraceTest : public testing::Test {
 protected:
  CutTraceTest() {
    const uint32_t row = trace_->Define(Site{trace_->Define(Type{"Row", {}, kSize})});
    const uint32_t weak =
        trace_->Define(Site{trace_->Define(Type{.name = "Weak", .fields = {"r"}, .weak_slot = 0})});
    for (int i = 0; i < kKept; ++i) trace_->Root(trace_->New(row));
    for (int i = 0; i < kChurn; ++i) {
      const Handle holder = trace_->New(weak);
      trace_->Store(holder, 0, trace_->New(row));
    }
    const Handle local = trace_->New(row);
    trace_->Add(EventKind::kHeld, 0, {local});
    trace_->Add(EventKind::kSnapshot);
    trace_->Release(local);
    for (int i = 0; i < kChurn; ++i) trace_->Release(trace_->New(row));
    cut_ = &trace_.Cut();
  }

  Table Ask(std::string_view command, Arguments arguments = {}) const {
    Table table = Must(Query(*cut_, command, std::move(arguments)));
    EXPECT_THAT(table.notes(), testing::Contains(testing::HasSubstr("lower bounds"))) << command;
    return table;
  }

  ScratchTrace trace_;
  const TraceReader* cut_ = nullptr;
};

TEST_F(CutTraceTest, AllCommandsGiveTheTruePeak) {
  constexpr int64_t kPeak = (kKept + 1) * kSize;
  EXPECT_EQ(Ask("summary").Get<int64_t>(0, "peak_live_bytes"), kPeak);
  EXPECT_EQ(Ask("sites").Get<int64_t>(0, "peak_live_bytes"), kPeak);
  EXPECT_EQ(Ask("heap", {{"by", "all"}}).Get<int64_t>(0, "bytes"), kPeak);
  for (const int64_t heap : {kPeak - kSize, kPeak}) {
    const Table result = Ask("simulate", {{"collector", "mark-sweep"}, {"heap", heap}});
    EXPECT_EQ(result.Get<bool>(0, "out_of_memory"), heap < kPeak);
  }
  EXPECT_EQ(Ask("leaks").rows(), 0);
}

TEST_F(CutTraceTest, TimelineGivesTheUnknownPartApart) {
  const Table timeline = Ask("timeline");
  for (size_t row = 1; row < timeline.rows(); ++row) {
    EXPECT_EQ(timeline.Get<int64_t>(row, "live_bytes"), kKept * kSize) << row;
  }
  EXPECT_EQ(timeline.Get<int64_t>(timeline.rows() - 1, "unknown_bytes"), (2 * kChurn + 1) * kSize);
}

TEST_F(CutTraceTest, NobodyKnowsWhatOutlivesIt) {
  EXPECT_EQ(Ask("summary").At(0, "outlived_bytes"), Cell());
  const Table sites = Ask("sites");
  EXPECT_EQ(sites.At(0, "survivors"), Cell());
  EXPECT_EQ(sites.Get<int64_t>(0, "unknown"), kKept + 2 * kChurn + 1);
}

TEST_F(CutTraceTest, SurvivalCountsAnUnknownLifeForAsLongAsItIsSeen) {
  const Table survival = Ask("survival", {{"type", "Row"}});
  constexpr double kKeptShare = 100.0 * kKept / (kKept + 2 * kChurn + 1);
  EXPECT_EQ(survival.Get<int64_t>(0, "objects"), 0);
  EXPECT_THAT(survival.Get<double>(0, "surviving_bytes"),
              testing::Optional(testing::DoubleNear(kKeptShare, 1e-9)));
  EXPECT_THAT(survival.Get<double>(0, "unknown_bytes"),
              testing::Optional(testing::DoubleNear(100 - kKeptShare, 1e-9)));
}

}  // namespace
}  // namespace qtrtrace
