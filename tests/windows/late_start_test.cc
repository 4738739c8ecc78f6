// The heap that a late start announces is alive from the first, and is no work of the program's.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "qtrtrace/command.h"
#include "tests/support/scratch_trace.h"

namespace qtrtrace {
namespace {

constexpr int64_t kNodeBytes = 64;
constexpr int64_t kOldNodes = 20'000;
constexpr int64_t kNewNodes = 5000;
constexpr int64_t kLateBy = 90'000'000'000;

// A long list is there at the start. Then one node at a time is alive beside it.
class LateStartTest : public testing::Test {
 protected:
  LateStartTest() : trace_({.late_by_nanos = kLateBy}) {
    const uint32_t type =
        trace_->Define(Type{.name = "Node", .base_size = kNodeBytes, .fields = {"next"}});
    const uint32_t initial = trace_->Define(Site{.type = type, .origin = Origin::kInitial});
    const uint32_t site = trace_->Define(Site{type});
    trace_->Define(Thread{"recorder"});
    const uint32_t main = trace_->Define(Thread{"main"});
    for (int i = 0; i < kOldNodes; ++i) trace_->New(initial);
    trace_->SetThread(main);
    trace_->Add(EventKind::kThreadStart, 0, {1});
    trace_->SetThread(0);
    for (Handle node = 1; node < kOldNodes; ++node) trace_->Store(node, 0, node + 1);
    trace_->SetThread(main);
    for (int i = 0; i < kNewNodes; ++i) trace_->Release(trace_->New(site));
    reader_ = &trace_.Finish();
  }

  Table Ask(std::string_view command, Arguments arguments = {}) const {
    return Must(Query(*reader_, command, std::move(arguments)));
  }

  ScratchTrace trace_;
  const TraceReader* reader_ = nullptr;
};

TEST_F(LateStartTest, SummarySaysSo) {
  const Table summary = Ask("summary");
  EXPECT_EQ(summary.Get<int64_t>(0, "late_by"), kLateBy);
  EXPECT_THAT(summary.notes(), testing::Contains(testing::HasSubstr("Recording began late")));
  EXPECT_EQ(summary.Get<int64_t>(0, "bytes"), kNewNodes * kNodeBytes);
  EXPECT_EQ(summary.Get<int64_t>(0, "initial_bytes"), kOldNodes * kNodeBytes);
  EXPECT_EQ(summary.Get<int64_t>(0, "peak_live_bytes"), (kOldNodes + 1) * kNodeBytes);
  EXPECT_EQ(Ask("sites").rows(), 1);
}

TEST_F(LateStartTest, AWindowThatOpensAmidTheInitialHeapHasNoneOfIt) {
  const Table summary = Ask("summary", {{"since", "10%"}});
  EXPECT_EQ(summary.Get<int64_t>(0, "peak_live_bytes"), kNodeBytes);
  EXPECT_EQ(summary.Get<int64_t>(0, "initial_objects"), kOldNodes);
}

TEST_F(LateStartTest, TheHeapIsWholeAtTheStart) {
  for (const char* clock : {"bytes", "events"}) {
    EXPECT_EQ(Ask("timeline", {{"clock", clock}}).Get<int64_t>(0, "live_objects"), kOldNodes);
  }
  EXPECT_EQ(Ask("heap", {{"at", "start"}}).Get<int64_t>(0, "retained_objects"), kOldNodes);
}

TEST_F(LateStartTest, ItIsNoLeak) {
  EXPECT_EQ(Ask("leaks", {{"min_growth", int64_t{1}}}).rows(), 0);
  EXPECT_EQ(Ask("leaks", {{"min_growth", int64_t{1}}, {"since", "start"}}).rows(), 0);
}

TEST_F(LateStartTest, ItFillsTheSimulatedHeapButCostsNoCollection) {
  constexpr int64_t kNursery = 100 * kNodeBytes;
  const Table young =
      Ask("simulate", {{"collector", "generational"}, {"nursery", kNursery}, {"heap", "64MiB"}});
  EXPECT_EQ(young.Get<int64_t>(0, "minor_collections"), kNewNodes / 100);
  const Table whole =
      Ask("simulate", {{"collector", "mark-sweep"}, {"heap", (kOldNodes + 1000) * kNodeBytes}});
  EXPECT_EQ(whole.Get<int64_t>(0, "marked_bytes"), 4 * kOldNodes * kNodeBytes);
}

}  // namespace
}  // namespace qtrtrace
