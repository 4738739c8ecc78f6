#include <gtest/gtest.h>

#include <string_view>
#include <vector>

#include "qtrtrace/command.h"
#include "qtrtrace/replay.h"
#include "qtrtrace/root_paths.h"
#include "tests/support/scratch_trace.h"

namespace qtrtrace {
namespace {

// A child and its younger parent point at each other, and only a frame holds them.
class RootsTest : public testing::Test {
 protected:
  RootsTest() {
    trace_->SetThread(trace_->Define(Thread{"loader", 7}));
    const auto make = [&](const std::string& name) {
      return trace_->New(trace_->Define(
          Site{.type = trace_->Define(Type{name, TypeKind::kInstance, 16, 0, {name + ".other"}})}));
    };
    child_ = make("Child");
    parent_ = make("Parent");
    trace_->Store(child_, 0, parent_);
    trace_->Store(parent_, 0, child_);
    method_ = trace_->Define(Method{"App", "load"});
  }

  // Returns the position of its event.
  uint64_t Snapshot(Handle held, uint32_t line) {
    const FrameRoot roots[] = {{held, trace_->Define(CallSite{method_, line}), 7, "tree"}};
    trace_->Write(snapshots_, roots);
    trace_->Add(EventKind::kHeld, static_cast<uint32_t>(RootKind::kFrame), {held});
    trace_->Add(EventKind::kSnapshot, snapshots_++);
    return trace_->position() - 1;
  }
  uint64_t Work() {
    trace_->Store(child_, 0, parent_);
    trace_->Store(child_, 0, parent_);
    return trace_->position() - 2;
  }

  static std::string RootAt(const TraceReader& trace, uint64_t position) {
    const Table heap = Must(Query(trace, "heap", {{"at", static_cast<int64_t>(position)}}));
    return std::string(heap.Get<std::string_view>(0, "type").value_or("")) + ": " +
           std::string(heap.Get<std::string_view>(0, "root").value_or(""));
  }

  ScratchTrace trace_;
  Handle child_ = 0;
  Handle parent_ = 0;
  uint32_t method_ = 0;
  uint32_t snapshots_ = 0;
};

TEST_F(RootsTest, WithoutSnapshotsItGuessesWhatIsLetGoOfLast) {
  const uint64_t moment = Work();
  trace_->Release(child_);
  trace_->Release(parent_);
  EXPECT_EQ(RootAt(trace_.Finish(), moment), "Parent: a frame of thread loader (guess)");
}

TEST_F(RootsTest, TheLibraryAndTheHprofExportChooseAsHeapDoes) {
  const uint64_t moment = Work();
  Snapshot(parent_, 10);
  const TraceReader& trace = trace_.Finish();
  const HeapGraph heap = Must(HeapAt(trace, moment));
  ASSERT_EQ(heap.objects[heap.roots.at(0).node].id, child_);
  EXPECT_EQ(heap.objects[Must(LikeliestRoots(trace, heap)).at(0).node].id, parent_);

  const ScratchFile dump;
  Must(Query(
      trace, "export",
      {{"to", "hprof"}, {"at", static_cast<int64_t>(moment)}, {"output", dump.path().string()}}));
  // The tag of a root and an address. They begin at 1 << 32, and the parent follows the child.
  const std::string_view root_of_parent("\xff\0\0\0\1\0\0\0\x10", 9);
  EXPECT_NE(dump.Load().find(root_of_parent), std::string::npos);
}

TEST_F(RootsTest, SnapshotsAreCertainAtTheirMomentAndWhereTheyAgree) {
  const uint64_t before_all = Work();
  Snapshot(parent_, 10);
  const uint64_t between_alike = Work();
  Snapshot(parent_, 10);
  const uint64_t between_unlike = Work();
  const uint64_t at_last = Snapshot(parent_, 12);
  Work();
  trace_->Release(child_);
  const TraceReader& trace = trace_.Finish();
  EXPECT_EQ(RootAt(trace, before_all), "Parent: App.load:10, variable tree, thread loader (guess)");
  EXPECT_EQ(RootAt(trace, between_alike), "Parent: App.load:10, variable tree, thread loader");
  EXPECT_EQ(RootAt(trace, between_unlike),
            "Parent: App.load:12, variable tree, thread loader (guess)");
  EXPECT_EQ(RootAt(trace, at_last), "Parent: App.load:12, variable tree, thread loader");
}

}  // namespace
}  // namespace qtrtrace
