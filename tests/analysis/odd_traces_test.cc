// Traces that a healthy recording does not give.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <utility>
#include <vector>

#include "qtrtrace/command.h"
#include "tests/support/scratch_trace.h"

namespace qtrtrace {
namespace {

using testing::HasSubstr;
using testing::Not;

std::string Written(const TraceReader& trace, const std::string& command,
                    Arguments arguments = {}) {
  const ScratchFile output;
  arguments["output"] = output.path().string();
  Must(Query(trace, command, std::move(arguments)));
  return output.Load();
}

// Returns how many rows they gave together.
size_t RunEveryAnalysis(const TraceReader& trace) {
  size_t rows = 0;
  for (const char* command : {"sites", "types", "survival", "timeline", "heap", "leaks", "drag",
                              "clusters", "stability"}) {
    rows += Must(Query(trace, command)).rows();
  }
  EXPECT_GE(Must(Query(trace, "calls")).rows(), 1);
  EXPECT_GE(Must(Query(trace, "simulate")).rows(), 3);
  EXPECT_EQ(Must(Query(trace, "diff", {{"other", trace.path().string()}})).rows(), 0);
  EXPECT_THAT(Written(trace, "report"), HasSubstr("</html>"));
  EXPECT_THAT(Written(trace, "export", {{"to", "hprof"}}), HasSubstr("JAVA PROFILE"));
  EXPECT_THAT(Written(trace, "export", {{"to", "pprof"}}), testing::StartsWith("\x1f\x8b"));
  return rows;
}

TEST(OddTracesTest, AnEmptyTraceGivesEmptyTables) {
  ScratchTrace trace({.detail = Detail::kUses});
  EXPECT_EQ(RunEveryAnalysis(trace.Finish()), 0);
}

TEST(OddTracesTest, ObjectsMayLackSizesFieldsFramesAndBirths) {
  ScratchTrace trace({.detail = Detail::kUses});
  const uint32_t method = trace->Define(Method{});
  const uint32_t site = trace->Define(Site{.type = trace->Define(Type{})});
  const Handle first = trace->New(site);
  trace->Add(EventKind::kExit, method);
  trace->Add(EventKind::kEnter, method, {1000});
  const Handle second = trace->New(site);
  trace->Store(first, 7, second);
  trace->Store(1001, 0, first);
  trace->Store(second, 3, 1002);
  trace->Root(1001);
  const TraceReader& reader = trace.Finish();
  EXPECT_GT(RunEveryAnalysis(reader), 0);
  EXPECT_EQ(Must(Query(reader, "types")).Get<int64_t>(0, "objects"), 2);
  EXPECT_GE(Must(Query(reader, "why", {{"id", int64_t{second}}})).rows(), 2);
}

// A program that leaks is often killed, and then no death after its last snapshot is certain.
TEST(OddTracesTest, ACutTraceShowsItsLeakButNotItsGarbage) {
  ScratchTrace trace({.detail = Detail::kUses});
  const auto site_of = [&](const std::string& name) {
    return trace->Define(
        Site{.type = trace->Define(Type{name, TypeKind::kInstance, 64, 0, {name + ".next"}})});
  };
  const uint32_t leaked = site_of("Leaked");
  const uint32_t garbage = site_of("Garbage");
  Handle last = trace->New(leaked);
  trace->Root(last);
  for (int i = 0; i < 5000; ++i) {
    trace->Release(trace->New(garbage));
    const Handle next = trace->New(leaked);
    trace->Store(std::exchange(last, next), 0, next);
  }
  const TraceReader& reader = trace.Cut();
  const Table leaks = Must(Query(reader, "leaks"));
  ASSERT_EQ(leaks.rows(), 1);
  EXPECT_EQ(leaks.Get<std::string_view>(0, "path"), "vm root Leaked > Leaked.next");
  EXPECT_THAT(Written(reader, "report"), HasSubstr("are unknown"));
  RunEveryAnalysis(reader);
}

TEST(OddTracesTest, ATableThatIsThenOnlyReadIsNoLeak) {
  for (const int reads : {0, 2'000'000}) {
    ScratchTrace trace;
    const uint32_t site = trace->Define(Site{.type = trace->Define(Type{"Row", {}, 64})});
    for (int i = 0; i < 5000; ++i) trace->Root(trace->New(site));
    for (int i = 0; i < reads; ++i) trace->Release(1 + i % 5000);
    EXPECT_EQ(Must(Query(trace.Finish(), "leaks")).rows(), reads == 0 ? 1 : 0);
  }
}

TEST(OddTracesTest, ALeakInAShortRunIsFoundBeforeTheJvmPrintsItsResult) {
  for (const int garbage_kibibytes : {800, 2000}) {
    ScratchTrace trace;
    const uint32_t site = trace->Define(Site{.type = trace->Define(Type{"Row", {}, 1024})});
    for (int i = 0; i < 2000; ++i) trace->Root(trace->New(site));
    for (int i = 0; i < garbage_kibibytes; ++i) trace->New(site);
    EXPECT_EQ(Must(Query(trace.Finish(), "leaks")).rows(), garbage_kibibytes == 800 ? 1 : 0);
  }
}

TEST(OddTracesTest, NamesCannotBreakOutOfAPageOrAStack) {
  const std::string name = "</script><b>;\n{{data}}";
  ScratchTrace trace({.program = name});
  const uint32_t type = trace->Define(Type{name, {}, 16});
  trace->Root(trace->New(trace->Define(Site{type, trace->Define(Method{name, "m"})})));
  const TraceReader& reader = trace.Finish();
  const std::string page = Written(reader, "report");
  EXPECT_THAT(page, Not(HasSubstr("<b>")));
  EXPECT_THAT(page, HasSubstr(R"(\u003c/script>\u003cb>;\n{{data}})"));
  EXPECT_EQ(Written(reader, "export", {{"to", "collapsed"}}),
            "</script><b>__{{data}}.m;</script><b>__{{data}} 16\n");
}

}  // namespace
}  // namespace qtrtrace
