// A start-up with more call paths than any result can hold, and after it the work that matters.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <map>
#include <sstream>
#include <string>
#include <vector>

#include "qtrtrace/command.h"
#include "tests/support/scratch_trace.h"

namespace qtrtrace {
namespace {

constexpr uint32_t kTreeDepth = 21;
constexpr int64_t kLeaves = int64_t{1} << kTreeDepth;
constexpr int64_t kLateBytes = 1 << 20;

// Main.main calls a binary tree of methods whose leaves allocate 16 bytes each, and then
// Late.serve.
class ManyPaths {
 public:
  explicit ManyPaths(const RunInfo& run) : has_stacks_(run.has_stacks), trace_(run) {
    const uint32_t small = trace_->Define(Type{"Small", {}, 16});
    for (uint32_t i = 0; i < 2 * kTreeDepth; ++i) Define("Tree", "m" + std::to_string(i));
    const uint32_t leaf = Define("Tree", "leaf");
    site_ = trace_->Define(Site{small, leaf, 1});
    const uint32_t serve = Define("Late", "serve");
    const uint32_t quote = Define("Late", "quote");
    const uint32_t large = trace_->Define(Type{"Large", {}, kLateBytes});
    Enter(Define("Main", "main"));
    Descend(0, leaf);
    Enter(serve);
    Allocate(trace_->Define(Site{large, quote, 1}), quote);
  }

  const TraceReader& Finish() { return trace_.Finish(); }

 private:
  uint32_t Define(const std::string& class_name, const std::string& name) {
    return trace_->Define(CallSite{trace_->Define(Method{class_name, name}), 1});
  }
  void Enter(uint32_t method) {
    has_stacks_ ? stack_.push_back(method) : trace_->Add(EventKind::kEnter, method);
  }
  void Exit(uint32_t method) {
    has_stacks_ ? stack_.pop_back() : trace_->Add(EventKind::kExit, method);
  }
  void Allocate(uint32_t site, uint32_t method) {
    has_stacks_ ? trace_->SetStack(stack_) : Enter(method);
    trace_->New(site);
    if (!has_stacks_) Exit(method);
  }
  void Descend(uint32_t depth, uint32_t leaf) {
    if (depth == kTreeDepth) return Allocate(site_, leaf);
    for (const uint32_t method : {2 * depth, 2 * depth + 1}) {
      Enter(method);
      Descend(depth + 1, leaf);
      Exit(method);
    }
  }

  bool has_stacks_;
  ScratchTrace trace_;
  uint32_t site_ = 0;
  std::vector<uint32_t> stack_;
};

void ExpectCallsShowTheLatePath(const TraceReader& trace) {
  const Table calls = Must(Query(trace, "calls", {{"min_percent", 2.0}}));
  std::map<std::string_view, int64_t> totals;
  for (size_t row = 0; row < calls.rows(); ++row) {
    totals[*calls.Get<std::string_view>(row, "method")] +=
        *calls.Get<int64_t>(row, "total_born_bytes");
  }
  EXPECT_EQ(totals["Main.main"], 16 * kLeaves + kLateBytes);
  EXPECT_EQ(totals["Tree.m1"], 8 * kLeaves);
  EXPECT_EQ(totals["Late.serve"], kLateBytes);
  EXPECT_EQ(totals["Late.quote"], kLateBytes);
  EXPECT_THAT(calls.notes(), testing::Contains(testing::HasSubstr("too many call paths")));
}

TEST(ManyPathsTest, CallsKeepALatePath) {
  ExpectCallsShowTheLatePath(ManyPaths({.detail = Detail::kCalls}).Finish());
}

TEST(ManyPathsTest, StacksKeepALatePathAndEveryByteInASmallFile) {
  ManyPaths program({.has_stacks = true});
  const TraceReader& trace = program.Finish();
  ExpectCallsShowTheLatePath(trace);

  const ScratchFile output;
  Must(Query(trace, "export", {{"to", "collapsed"}, {"output", output.path().string()}}));
  const std::string text = output.Load();
  EXPECT_LT(text.size(), 34 << 20);
  EXPECT_NE(text.find("Main.main;Late.serve;Late.quote;Large 1048576\n"), text.npos);
  EXPECT_NE(text.find(";(merged);Tree.leaf;Small "), text.npos);
  std::istringstream lines(text);
  int64_t total = 0;
  std::string stack;
  for (int64_t bytes = 0; lines >> stack >> bytes;) total += bytes;
  EXPECT_EQ(total, 16 * kLeaves + kLateBytes);
}

}  // namespace
}  // namespace qtrtrace
