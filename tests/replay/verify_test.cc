#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "qtrtrace/command.h"
#include "tests/support/scratch_trace.h"

namespace qtrtrace {
namespace {

using testing::Contains;
using testing::HasSubstr;

class VerifyTest : public testing::Test {
 protected:
  VerifyTest() {
    trace_->Define(Thread{"first"});
    trace_->Define(Thread{"second"});
  }

  // The JVM's heap is `holder_` and what follows, each a Box whose slot is the next of the list.
  void Verify(const std::vector<Handle>& chain, uint32_t holder_type = 0) {
    SnapshotPart part{.objects = {holder_}, .types = {holder_type}, .slot_counts = {1}};
    for (const Handle object : chain) {
      part.slots.push_back(object);
      part.objects.push_back(object);
      part.types.push_back(0);
      part.slot_counts.push_back(1);
    }
    part.slots.push_back(0);
    VerifyPart(part);
  }

  void VerifyPart(const SnapshotPart& part) {
    trace_->Write(part);
    trace_->Add(EventKind::kHeld, 0, {part.objects.front()});
    trace_->Add(EventKind::kSnapshot);
    passed_ = Must(RunCommand(*FindCommand("verify"), &trace_.Finish(), {}, result_));
  }

  // A snapshot of `holder_` alone, while the run goes on.
  void SnapshotMidway() {
    trace_->Write(SnapshotPart{1, {holder_}, {0}, {1}, {0}});
    trace_->Add(EventKind::kHeld, static_cast<uint32_t>(RootKind::kVm), {holder_});
    trace_->Add(EventKind::kSnapshot, 1);
  }

  void SnapshotOfAFrame(Handle held) {
    trace_->Add(EventKind::kHeld, static_cast<uint32_t>(RootKind::kFrame), {held});
    trace_->Add(EventKind::kSnapshot, 1);
  }

  uint32_t SiteOf(const std::string& name) {
    return trace_->Define(Site{trace_->Define(Type{.name = name})});
  }

  // A Box that leaves the holder's slot, after which its thread goes on.
  Handle TakenFromTheHeap() {
    const Handle item = trace_->New(box_);
    trace_->Store(holder_, 0, item);
    trace_->Store(holder_, 0, 0);
    trace_->New(box_);
    return item;
  }

  std::optional<int64_t> Count(std::string_view column) { return result_.Get<int64_t>(0, column); }

  // Two stores to the holder's slot. The JVM kept the first, with an object behind it.
  void VerifyTwoStores(uint32_t second_thread, uint64_t nanos_apart) {
    const Handle first = trace_->New(box_);
    const Handle behind = trace_->New(box_);
    const Handle second = trace_->New(box_);
    trace_->Store(first, 0, behind);
    trace_->SetTime(0);
    trace_->Store(holder_, 0, first);
    trace_->SetTime(nanos_apart);
    trace_->SetThread(second_thread);
    trace_->Store(holder_, 0, second);
    Verify({first, behind});
  }

  ScratchTrace trace_;
  const uint32_t box_ =
      trace_->Define(Site{trace_->Define(Type{.name = "Box", .fields = {"Box.item"}}),
                          trace_->Define(Method{"Main", "pack"}), 12});
  const uint32_t weak_ =
      trace_->Define(Site{trace_->Define(Type{.name = "Weak", .fields = {"r"}, .weak_slot = 0})});
  const Handle holder_ = trace_->New(box_);
  Table result_;
  bool passed_ = false;
};

TEST_F(VerifyTest, PassesWithTheStore) {
  const Handle item = trace_->New(box_);
  trace_->Store(holder_, 0, item);
  Verify({item});
  EXPECT_TRUE(passed_);
  EXPECT_EQ(Count("objects_checked"), 2);
  EXPECT_EQ(Count("edges_checked"), 2);
}

TEST_F(VerifyTest, FailsWithoutTheStore) {
  Verify({trace_->New(box_)});
  EXPECT_FALSE(passed_);
  EXPECT_EQ(Count("mismatches"), 2);
  EXPECT_THAT(
      result_.notes(),
      testing::ElementsAre("Snapshot 0: Box.item of object 1 (Box from Main.pack:12) is object "
                           "2 (Box from Main.pack:12) in the JVM but null in the replay.",
                           HasSubstr("alive in the JVM but dead in the replay")));
}

TEST_F(VerifyTest, FailsWithoutAStoreOfNull) {
  trace_->Store(holder_, 0, trace_->New(box_));
  Verify({});
  EXPECT_EQ(Count("mismatches"), 1);
  EXPECT_EQ(Count("unlisted"), 1);
}

TEST_F(VerifyTest, FailsWithoutABirth) {
  trace_->Store(holder_, 0, 50);
  Verify({50});
  EXPECT_FALSE(passed_);
  EXPECT_THAT(result_.notes(), Contains(HasSubstr("object 50 (never born) is a Box in the JVM")));
}

TEST_F(VerifyTest, FailsOnAnotherType) {
  Verify({}, /*holder_type=*/1);
  EXPECT_THAT(result_.notes(), Contains(HasSubstr("is a Weak in the JVM")));
}

TEST_F(VerifyTest, RacingStoresAreMismatches) {
  VerifyTwoStores(/*second_thread=*/1, /*nanos_apart=*/1000);
  EXPECT_FALSE(passed_);
  EXPECT_EQ(Count("mismatches"), 3);
  EXPECT_EQ(Count("races"), 1);
}

TEST_F(VerifyTest, OneThreadDoesNotRaceWithItself) {
  VerifyTwoStores(/*second_thread=*/0, /*nanos_apart=*/1000);
  EXPECT_EQ(Count("races"), 0);
  EXPECT_EQ(Count("mismatches"), 3);
}

TEST_F(VerifyTest, DistantStoresDoNotRace) {
  VerifyTwoStores(/*second_thread=*/1, /*nanos_apart=*/1'000'000'000);
  EXPECT_EQ(Count("races"), 0);
  EXPECT_EQ(Count("mismatches"), 3);
}

TEST_F(VerifyTest, WeakSlotMayBeClearedOrStaleButNotDifferent) {
  const Handle target = trace_->New(box_);
  SnapshotPart part{0, {holder_}, {0}, {1}, {kSkippedSlot}};
  for (const Handle in_jvm : {Handle{0}, target, holder_}) {
    const Handle weak = trace_->New(weak_);
    trace_->Root(weak);
    trace_->Store(weak, 0, in_jvm == 0 ? holder_ : target);
    part.objects.push_back(weak);
    part.types.push_back(1);
    part.slot_counts.push_back(1);
    part.slots.push_back(in_jvm);
  }
  VerifyPart(part);
  EXPECT_EQ(Count("skipped"), 2);
  EXPECT_EQ(Count("mismatches"), 1);
}

TEST_F(VerifyTest, FailsOnARootThatTheJvmLacks) {
  const Handle stale = trace_->New(box_);
  trace_->Store(stale, 0, trace_->New(box_));
  trace_->Root(stale, RootKind::kJni);
  Verify({});
  EXPECT_FALSE(passed_);
  EXPECT_EQ(Count("unlisted"), 2);
  EXPECT_THAT(result_.notes(),
              testing::ElementsAre("Snapshot 0: object 2 (Box from Main.pack:12) is alive in the "
                                   "replay but not in the JVM."));
}

TEST_F(VerifyTest, FailsOnAThreadThatEndedUnseen) {
  trace_->Add(EventKind::kThreadStart, 0, {trace_->New(box_)});
  Verify({});
  EXPECT_EQ(Count("mismatches"), 1);
}

TEST_F(VerifyTest, FailsOnASlotThatTheJvmLacks) {
  trace_->Store(holder_, 5, trace_->New(box_));
  Verify({});
  EXPECT_EQ(Count("mismatches"), 1);
}

TEST_F(VerifyTest, CountsWhatTheVmLinks) {
  const uint32_t class_site = SiteOf("java.lang.Class");
  const Handle loaded = trace_->New(class_site);
  trace_->Store(holder_, 5, loaded);
  trace_->Store(loaded, 0, trace_->New(box_));
  trace_->Root(trace_->New(class_site), RootKind::kClass);
  Verify({});
  EXPECT_TRUE(passed_);
  EXPECT_EQ(Count("unlisted"), 3);
  EXPECT_EQ(Count("unlisted_linked"), 3);
}

TEST_F(VerifyTest, CountsWhatASkippedSlotHolds) {
  trace_->Store(holder_, 0, trace_->New(box_));
  VerifyPart({0, {holder_}, {0}, {1}, {kSkippedSlot}});
  EXPECT_TRUE(passed_);
  EXPECT_EQ(Count("unlisted_skipped"), 1);
}

TEST_F(VerifyTest, CountsWhatALaterEventNames) {
  const Handle weak = trace_->New(weak_);
  const Handle referent = trace_->New(box_);
  const Handle text = trace_->New(SiteOf("java.lang.String"));
  trace_->Store(weak, 0, referent);
  SnapshotMidway();
  for (const Handle object : {weak, referent, text}) trace_->Release(object);
  Verify({});
  EXPECT_TRUE(passed_);
  EXPECT_EQ(Count("unlisted"), 3);
  for (const char* rule : {"unlisted_weak", "unlisted_interned", "unlisted_arguments"}) {
    EXPECT_EQ(Count(rule), 1) << rule;
  }
}

TEST_F(VerifyTest, PassesIfAFrameLetsGoAfterTheSnapshot) {
  const Handle local = trace_->New(box_);
  trace_->New(box_);
  SnapshotOfAFrame(local);
  trace_->Release(local);
  Verify({});
  EXPECT_TRUE(passed_);
  EXPECT_EQ(Count("frame_roots_checked"), 1);
}

TEST_F(VerifyTest, FailsIfAFrameLetGoTooEarly) {
  const Handle local = trace_->New(box_);
  trace_->New(box_);
  SnapshotOfAFrame(local);
  Verify({});
  EXPECT_FALSE(passed_);
  EXPECT_THAT(result_.notes(),
              testing::ElementsAre("Snapshot 1: object 2 (Box from Main.pack:12) is held by a "
                                   "frame in the JVM, but the trace lets go of it at event 1."));
}

TEST_F(VerifyTest, AFrameNeedsNoReleaseUntilItsThreadChangesTheHeap) {
  const Handle local = trace_->New(box_);
  trace_->SetThread(1);
  trace_->New(box_);
  SnapshotOfAFrame(local);
  Verify({});
  EXPECT_TRUE(passed_);
  EXPECT_EQ(Count("just_released"), 1);
}

TEST_F(VerifyTest, FailsIfTheOnlyThreadStillHoldsWhatItTookFromTheHeap) {
  SnapshotOfAFrame(TakenFromTheHeap());
  Verify({});
  EXPECT_EQ(Count("mismatches"), 1);
}

TEST_F(VerifyTest, AnotherThreadMayStillReadWhatLeftTheHeap) {
  trace_->SetThread(1);
  trace_->New(box_);
  trace_->SetThread(0);
  SnapshotOfAFrame(TakenFromTheHeap());
  trace_->SetThread(1);
  trace_->New(box_);
  Verify({});
  EXPECT_TRUE(passed_);
  EXPECT_EQ(Count("shared"), 1);
}

TEST_F(VerifyTest, AFailingFrameMayHoldItsOperandOnlyWhileTheExceptionIsMade) {
  const uint32_t failure = trace_->Define(
      Site{trace_->Define(Type{.name = "Failure", .fields = {"java.lang.Throwable.cause"}})});
  const auto fail = [&] {
    const Handle operand = trace_->New(box_);
    const Handle exception = trace_->New(failure);
    trace_->Store(exception, 0, exception);
    return operand;
  };
  SnapshotOfAFrame(fail());
  const Handle held_afterwards = fail();
  trace_->New(box_);
  SnapshotOfAFrame(held_afterwards);
  Verify({});
  EXPECT_EQ(Count("throwing"), 1);
  EXPECT_EQ(Count("mismatches"), 1);
}

TEST_F(VerifyTest, TheVmMayHoldWhatItMade) {
  const Handle appendix = trace_->New(trace_->Define(Site{.origin = Origin::kDiscovered}));
  trace_->New(box_);
  SnapshotOfAFrame(appendix);
  Verify({});
  EXPECT_TRUE(passed_);
  EXPECT_EQ(Count("lent_by_vm"), 1);
}

TEST_F(VerifyTest, NothingToCompareIsNoSuccess) {
  EXPECT_TRUE(absl::IsFailedPrecondition(Query(trace_.Finish(), "verify").status()));
}

}  // namespace
}  // namespace qtrtrace
