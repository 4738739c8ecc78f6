// Lines, filters and whole stacks, against plain stacks that are kept birth by birth.
#include "qtrtrace/stacks.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <random>
#include <string>
#include <vector>

#include "qtrtrace/command.h"
#include "qtrtrace/lines.h"
#include "qtrtrace/names.h"
#include "tests/support/scratch_trace.h"

namespace qtrtrace {
namespace {

// Innermost first, the site included.
using PlainStack = std::vector<std::string>;

std::string PlainLine(const PlainStack& stack) {
  for (const char* start : {"own.A.", "lib."}) {
    for (const std::string& frame : stack) {
      if (frame.starts_with(start)) return frame;
    }
  }
  return stack.front();
}

bool IsPlainlyUnder(const PlainStack& stack) {
  return std::ranges::any_of(stack, [](auto& frame) { return frame.starts_with("lib.B.run:"); });
}

class RandomStacks {
 public:
  explicit RandomStacks(uint32_t seed)
      : random_(seed),
        trace_({.has_stacks = true}, {.chunk_events = 1 + seed * seed % 200}),
        stacks_(1 + seed % 4) {
    const uint32_t type = trace_->Define(Type{"T", {}, 16});
    for (const char* name : {"own.A", "own.A$$Lambda", "lib.A", "lib.B", "java.A"}) {
      const uint32_t method = trace_->Define(Method{name, "run"});
      // Some call sites read the same.
      for (const uint32_t line : {1, 2, 2}) {
        trace_->Define(CallSite{method, line});
        trace_->Define(Site{type, method, line});
        names_.push_back(std::string(name) + ".run:" + std::to_string(line));
      }
    }
    made_by_vm_ = trace_->Define(Site{.type = type, .origin = Origin::kDiscovered});
    for (size_t i = 0; i < stacks_.size(); ++i) trace_->Define(Thread{"t"});
    for (int turn = 0; turn < 200; ++turn) TakeTurn();
  }

  const TraceReader& Finish() { return trace_.Finish(); }
  const std::map<ObjectId, PlainStack>& expected() const { return expected_; }

 private:
  uint32_t Below(size_t limit) { return random_() % limit; }

  void TakeTurn() {
    const uint32_t thread = Below(stacks_.size());
    std::vector<uint32_t>& stack = stacks_[thread];
    stack.resize(Below(8) == 0 ? 0 : stack.size() - Below(std::min<size_t>(stack.size(), 3) + 1));
    for (uint32_t n = Below(Below(20) == 0 ? 70 : 4); n > 0; --n) {
      stack.push_back(Below(names_.size()));
    }
    trace_->SetThread(thread);
    trace_->SetStack(stack);
    for (uint32_t n = Below(Below(10) == 0 ? 40 : 3); n > 0; --n) {
      const uint32_t site = Below(names_.size() + 1);
      const Handle object = trace_->New(site);
      if (Below(3) == 0) trace_->Root(object);
      PlainStack& plain = expected_[object];
      plain = {site == made_by_vm_ ? "(made by the VM)" : names_[site]};
      for (size_t i = stack.size(); i-- > 0 && site != made_by_vm_;) {
        plain.push_back(names_[stack[i]]);
      }
    }
  }

  std::mt19937 random_;
  ScratchTrace trace_;
  std::vector<std::vector<uint32_t>> stacks_;
  std::vector<std::string> names_;  // Of the sites and the call sites alike.
  uint32_t made_by_vm_ = 0;
  std::map<ObjectId, PlainStack> expected_;
};

class StacksTest : public testing::TestWithParam<uint32_t> {};

TEST_P(StacksTest, ObjectsHaveTheirLinesAndStacks) {
  RandomStacks program(GetParam());
  const Table objects =
      Must(Query(program.Finish(), "objects", {{"app", "own.*"}, {"with", "stack"}}));
  ASSERT_EQ(objects.rows(), program.expected().size());
  for (size_t row = 0; row < objects.rows(); ++row) {
    const PlainStack& stack = program.expected().at(*objects.Get<int64_t>(row, "id"));
    std::string joined;
    for (const std::string& frame : stack) joined += (joined.empty() ? "" : ";") + frame;
    ASSERT_EQ(objects.Get<std::string_view>(row, "stack"), joined);
    ASSERT_EQ(objects.Get<std::string_view>(row, "line"), PlainLine(stack)) << joined;
  }
}

TEST_P(StacksTest, CommandsCountWhatIsUnderAFrame) {
  RandomStacks program(GetParam());
  const TraceReader& trace = program.Finish();
  std::map<std::string, int64_t> expected;
  int64_t total = 0;
  for (const auto& [id, stack] : program.expected()) {
    if (!IsPlainlyUnder(stack)) continue;
    ++expected[PlainLine(stack)];
    ++total;
  }
  for (const char* by : {"line", "site"}) {
    const Table sites =
        Must(Query(trace, "sites", {{"app", "own.*"}, {"under", "lib.B.run"}, {"by", by}}));
    std::map<std::string, int64_t> found;
    for (size_t row = 0; row < sites.rows(); ++row) {
      found[std::string(*sites.Get<std::string_view>(row, "line"))] +=
          *sites.Get<int64_t>(row, "objects");
    }
    EXPECT_EQ(found, expected);
  }
  const Table calls = Must(Query(trace, "calls", {{"under", "lib.B.run"}}));
  EXPECT_EQ(calls.Get<int64_t>(0, "total_born_bytes"), 16 * total);
}

TEST_P(StacksTest, AHeapHasThemToo) {
  RandomStacks program(GetParam());
  const TraceReader& trace = program.Finish();
  const Lines lines(trace.definitions(), {.app = {"own.*"}});
  const Names names(trace.definitions());
  const HeapGraph heap = Must(HeapAt(trace, trace.event_count() / 2, {}, nullptr, &lines.marks()));
  ASSERT_GT(heap.objects.size(), 1);
  Stacks stacks(trace);
  for (const Object& object : heap.objects) {
    const uint32_t stack = Must(stacks.Of(object));
    PlainStack found = {names.Site(stacks.SiteOf(stack))};
    for (const CallSite& caller : stacks.CallersOf(stack)) found.push_back(names.Frame(caller));
    ASSERT_EQ(found, program.expected().at(object.id));
    ASSERT_EQ(lines.Name(lines.Of(object)), PlainLine(found));
  }
  EXPECT_TRUE(absl::IsInvalidArgument(stacks.Of(Object{}).status()));
}

INSTANTIATE_TEST_SUITE_P(Seeds, StacksTest, testing::Range(0U, 40U));

TEST(LinesTest, CallsStandInForStacks) {
  ScratchTrace trace({.detail = Detail::kCalls, .program = "Main"});
  const uint32_t main = trace->Define(Method{"Main", "main"});
  const uint32_t copy = trace->Define(Method{"java.util.Arrays", "copyOf"});
  const uint32_t site = trace->Define(Site{trace->Define(Type{"T", {}, 16}), copy, 7});
  trace->Add(EventKind::kEnter, main);
  trace->Add(EventKind::kEnter, copy);
  trace->New(site);
  const Table objects =
      Must(Query(trace.Finish(), "objects", {{"with", "stack"}, {"under", "Main.main"}}));
  EXPECT_EQ(objects.Get<std::string_view>(0, "line"), "Main.main");
  EXPECT_EQ(objects.Get<std::string_view>(0, "stack"), "java.util.Arrays.copyOf:7;Main.main");
}

TEST(LinesTest, WithNeitherTheLineIsTheSite) {
  ScratchTrace trace;
  trace->New(trace->Define(Site{trace->Define(Type{}), trace->Define(Method{"java.A", "b"}), 7}));
  const TraceReader& reader = trace.Finish();
  EXPECT_EQ(Must(Query(reader, "sites")).Get<std::string_view>(0, "line"), "java.A.b:7");
  EXPECT_TRUE(absl::IsFailedPrecondition(Query(reader, "sites", {{"under", "*"}}).status()));
}

}  // namespace
}  // namespace qtrtrace
