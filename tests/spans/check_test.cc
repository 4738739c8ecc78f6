#include <gmock/gmock.h>

#include <functional>

#include "tests/spans/span_trace.h"

namespace qtrtrace {
namespace {

using testing::AllOf;
using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;

constexpr uint32_t kKiB = 1024;

using TracedProgram = std::function<void(SpanTrace&)>;

// Each span wastes 1 MiB on line 10 and 2 MiB on line 11, or as many lines lower as `shift`.
TracedProgram TestThat(const TracedProgram& also = [](SpanTrace&) {}, uint32_t shift = 0) {
  return [=](SpanTrace& trace) {
    trace.Begin("test");
    trace.Waste(1024 * kKiB, 10 + shift);
    trace.Waste(2048 * kKiB, 11 + shift);
    also(trace);
    trace.End("test");
  };
}

TracedProgram Requests(int count, uint32_t bytes, const std::string& name = "request") {
  return [=](SpanTrace& trace) {
    for (int i = 0; i < count; ++i) {
      trace.Begin(name);
      trace.Waste(bytes + (i == 0 ? 8 : 0));
      trace.End(name);
    }
  };
}

class CheckTest : public testing::Test {
 protected:
  absl::StatusOr<bool> Try(const TraceReader& trace, Arguments arguments) {
    table = Table();
    arguments["baseline"] = baseline.path().string();
    return RunCommand(*FindCommand("check"), &trace, std::move(arguments), table);
  }
  absl::StatusOr<bool> Try(const TracedProgram& program, Arguments arguments = {}) {
    SpanTrace trace;
    program(trace);
    return Try(trace.Finish(), std::move(arguments));
  }
  bool Passes(const TracedProgram& program, Arguments arguments = {}) {
    return Must(Try(program, std::move(arguments)));
  }
  void Update(const TracedProgram& program, Arguments arguments = {}) {
    arguments["update"] = true;
    EXPECT_TRUE(Passes(program, std::move(arguments)));
  }
  std::vector<std::string> Rows() const {
    return RowsOf(table, {"span", "status", "measure", "lines"});
  }

  ScratchFile baseline;
  Table table;
};

TEST_F(CheckTest, TheSameRunPassesWithNoTolerance) {
  Update(Requests(7, 800), {{"tolerance", 0.0}, {"peak_tolerance", 0.0}, {"slack", int64_t{0}}});
  EXPECT_TRUE(Passes(Requests(7, 800)));
  EXPECT_THAT(Rows(), IsEmpty());
  EXPECT_FALSE(Passes(Requests(7, 808)));
}

TEST_F(CheckTest, NamesTheSpanAndTheLineThatKeepMore) {
  Update(TestThat());
  EXPECT_TRUE(Passes(TestThat([](SpanTrace& trace) { trace.Keep(64 * kKiB, 12); })));
  EXPECT_FALSE(Passes(TestThat([](SpanTrace& trace) { trace.Keep(100 * kKiB, 12); })));
  EXPECT_THAT(Rows(), ElementsAre("test worse kept_bytes App.run:12 (+100.0 KiB)",
                                  "(total) worse kept_bytes App.run:12 (+100.0 KiB)"));
  EXPECT_THAT(table.notes(), Contains(HasSubstr("test keeps 100.0 KiB")));
}

TEST_F(CheckTest, LinesThatOnlyMovedAreNotBlamed) {
  Update(TestThat());
  EXPECT_FALSE(Passes(TestThat([](SpanTrace& trace) { trace.Waste(400 * kKiB, 10); }, 1)));
  EXPECT_THAT(Rows(), Contains("test worse bytes App.run:10 (+400.0 KiB)"));
}

TEST_F(CheckTest, APeakCanGetWorseAlone) {
  Update(TestThat());
  EXPECT_FALSE(Passes([](SpanTrace& trace) {
    trace.Begin("test");
    const Handle first = trace.Keep(1024 * kKiB, 10);
    trace.Waste(2048 * kKiB, 11);
    trace.Drop(first);
    trace.End("test");
  }));
  EXPECT_THAT(Rows(), ElementsAre("test worse peak_bytes null", "(total) worse peak_bytes null"));
}

TEST_F(CheckTest, SpansOfOneNameAreComparedByTheirMean) {
  Update(Requests(1000, 800));
  EXPECT_FALSE(Passes(Requests(500, 1600)));
  EXPECT_THAT(RowsOf(table, {"span", "status", "baseline", "actual"}),
              ElementsAre("request worse 801 1600"));
  EXPECT_TRUE(Passes(Requests(1000, 400)));
  EXPECT_THAT(Rows(), Contains("request better bytes null"));
}

TEST_F(CheckTest, AWindowHasItsOwnTotal) {
  const Arguments scope = {{"span", std::string("test")}, {"all", true}};
  const TracedProgram program = [](SpanTrace& trace) {
    Requests(3, 800)(trace);
    Handle result = 0;
    TestThat([&](SpanTrace& within) { result = within.Keep(80); })(trace);
    trace.Drop(result);
  };
  Update(program, scope);
  EXPECT_THAT(RowsOf(table, {"span", "actual"}),
              ElementsAre("test 3145808", "test 80", "test 2097152", "(total) 3145808",
                          "(total) 80", "(total) 2097152"));
}

TEST_F(CheckTest, SaysWhichSpansAreNewOrGone) {
  Update(Requests(1, 800, "old"));
  EXPECT_TRUE(Passes(Requests(1, 800, "young")));
  EXPECT_THAT(Rows(), ElementsAre("young new bytes null", "old gone bytes null"));
  EXPECT_FALSE(Passes(Requests(1, 800, "young"), {{"strict", true}}));
}

TEST_F(CheckTest, AnUpdateKeepsTolerancesThatWereEditedIn) {
  baseline.Save(R"({"qtrtrace_baseline": 1, "tolerance": {"peak_percent": 70},
    "total": {"tolerance": {"bytes_percent": null}, "bytes": 0, "kept_bytes": 0, "peak_bytes": 0},
    "spans": {"test": {"tolerance": {"bytes_percent": 50},
                       "bytes": 0, "kept_bytes": 0, "peak_bytes": 0}}})");
  Update(TestThat());
  EXPECT_TRUE(Passes(TestThat([](SpanTrace& trace) { trace.Waste(1536 * kKiB, 12); })));
  EXPECT_FALSE(Passes(TestThat([](SpanTrace& trace) { trace.Waste(3072 * kKiB, 12); })));
  EXPECT_THAT(RowsOf(table, {"span", "measure"}), ElementsAre("test bytes"));
}

TEST_F(CheckTest, RefusesWhatIsNoBaseline) {
  EXPECT_THAT(Try(TestThat()).status().ToString(), HasSubstr("--update writes it"));
  for (const std::string text :
       {"precious", "[]", "{}", R"({"qtrtrace_baseline": 2})", R"({"qtrtrace_baseline": 1})",
        R"({"qtrtrace_baseline": 1, "spans": {},
            "total": {"bytes": -1, "kept_bytes": 0, "peak_bytes": 0}})",
        R"({"qtrtrace_baseline": 1, "spans": {}, "tolerance": {"percent": 1},
            "total": {"bytes": 0, "kept_bytes": 0, "peak_bytes": 0}})"}) {
    baseline.Save(text);
    EXPECT_THAT(Try(TestThat(), {{"update", true}}).status().ToString(),
                HasSubstr("is no baseline"));
    EXPECT_EQ(baseline.Load(), text);
  }
}

TEST_F(CheckTest, RefusesWrongOptions) {
  Update(TestThat());
  EXPECT_TRUE(absl::IsInvalidArgument(Try(TestThat(), {{"tolerance", -1.0}}).status()));
  EXPECT_TRUE(
      absl::IsInvalidArgument(Try(TestThat(), {{"junit", baseline.path().string()}}).status()));
}

TEST_F(CheckTest, ACutTraceNeitherPassesNorBecomesTheBaseline) {
  Update(TestThat());
  SpanTrace trace;
  TestThat()(trace);
  const TraceReader& cut = trace.Cut();
  EXPECT_FALSE(Must(Try(cut, {})));
  EXPECT_THAT(Rows(), Contains("(total) incomplete null null"));
  EXPECT_TRUE(absl::IsFailedPrecondition(Try(cut, {{"update", true}}).status()));
}

TEST_F(CheckTest, PoolsTheTracesOfSeveralJvms) {
  Update(Requests(30, 80 * kKiB));
  std::array<SpanTrace, 2> forks;
  std::vector<std::string> more;
  for (SpanTrace& fork : forks) {
    Requests(15, 80 * kKiB)(fork);
    more.push_back(fork.Finish().path());
  }
  const auto build_tool = [](SpanTrace& trace) { trace.Keep(9000 * kKiB); };
  EXPECT_TRUE(Passes(build_tool, {{"more", more}}));
  EXPECT_THAT(Rows(), IsEmpty());
  EXPECT_THAT(table.notes(), Contains(HasSubstr("which has no spans")));
}

TEST_F(CheckTest, NamesStayTextInTheBaselineAndInXml) {
  const std::string name = "<a b=\"c\">&\x01\xff";
  const ScratchFile report;
  Update(Requests(1, 8, name));
  EXPECT_FALSE(Passes(Requests(1, 100 * kKiB, name), {{"junit", report.path().string()}}));
  EXPECT_THAT(report.Load(), AllOf(HasSubstr(R"(tests="2" failures="2")"),
                                   HasSubstr("name=\"&lt;a b=&quot;c&quot;&gt;&amp;"),
                                   Not(HasSubstr("\x01")), Not(HasSubstr("\xff"))));
}

}  // namespace
}  // namespace qtrtrace
