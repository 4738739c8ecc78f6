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

TEST_F(VerifyTest, CountsRacingStoresApart) {
  VerifyTwoStores(/*second_thread=*/1, /*nanos_apart=*/1000);
  EXPECT_TRUE(passed_);
  EXPECT_EQ(Count("races"), 1);
}

TEST_F(VerifyTest, OneThreadDoesNotRaceWithItself) {
  VerifyTwoStores(/*second_thread=*/0, /*nanos_apart=*/1000);
  EXPECT_EQ(Count("mismatches"), 3);
}

TEST_F(VerifyTest, DistantStoresDoNotRace) {
  VerifyTwoStores(/*second_thread=*/1, /*nanos_apart=*/1'000'000'000);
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

TEST_F(VerifyTest, NothingToCompareIsNoSuccess) {
  EXPECT_TRUE(absl::IsFailedPrecondition(Query(trace_.Finish(), "verify").status()));
}

}  // namespace
}  // namespace qtrtrace
