// Every command means the same by a window. The expected figures are plain sums over a log.

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <tuple>

#include "qtrtrace/command.h"
#include "qtrtrace/locate.h"
#include "tests/windows/logged_run.h"

namespace qtrtrace {
namespace {

using testing::Contains;
using testing::HasSubstr;
using Life = LoggedRun::Life;

int64_t Sum(const Table& table, std::string_view column) {
  int64_t sum = 0;
  for (size_t row = 0; row < table.rows(); ++row) sum += table.Get<int64_t>(row, column).value();
  return sum;
}

enum class Scope : uint8_t { kRange, kOwnSpans, kMixedSpans, kOneSpan, kSpansInRange };

class WindowTest : public testing::TestWithParam<std::tuple<int, Scope>> {
 protected:
  WindowTest() : run_(std::get<int>(GetParam()), scope() == Scope::kOwnSpans ? UINT32_MAX : 4) {
    int64_t from = 0;
    int64_t until = run_.end();
    if (scope() == Scope::kRange || scope() == Scope::kSpansInRange) {
      window_ = {{"since", from = 300 + std::get<int>(GetParam())}, {"until", until = 1100}};
    }
    jobs_ = run_.jobs;
    if (scope() == Scope::kRange) {
      jobs_ = {{0, true, from, until}};
    } else if (scope() == Scope::kOneSpan) {
      const auto longest = std::ranges::max_element(
          run_.jobs, {}, [&](const auto& job) { return std::min(job.end, until) - job.begin; });
      jobs_ = {*longest};
      window_["span"] = "job:" + std::to_string(longest - run_.jobs.begin() + 1);
    } else {
      window_["span"] = "job";
    }
    for (LoggedRun::Job& job : jobs_) {
      job.begin = std::max(job.begin, from);
      job.end = std::min(job.end, until);
    }
    std::erase_if(jobs_, [](const auto& job) { return job.begin >= job.end; });
    std::ranges::copy_if(run_.lives, std::back_inserter(own_),
                         [&](const Life& life) { return Has(life.thread, life.birth); });
  }

  static Scope scope() { return std::get<Scope>(GetParam()); }

  Table Ask(std::string_view command, Arguments arguments = {}) const {
    arguments.insert(window_.begin(), window_.end());
    return Must(Query(run_.trace(), command, std::move(arguments)));
  }

  bool Has(std::optional<uint32_t> thread, int64_t event) const {
    return std::ranges::any_of(jobs_, [&](const auto& job) {
      return (!thread || job.covers_all_threads || job.thread == thread) && job.begin <= event &&
             event < job.end;
    });
  }

  // The end of the spans around its birth, and of those of the same kind that overlap them.
  int64_t HorizonOf(const Life& life) const {
    int64_t horizon = 0;
    for (const bool is_shared : {false, true}) {
      int64_t end = life.birth + 1;
      for (const LoggedRun::Job& job : jobs_) {
        if (job.covers_all_threads == is_shared && (is_shared || job.thread == life.thread) &&
            job.begin < end) {
          end = std::max(end, job.end);
        }
      }
      horizon = std::max(horizon, end);
    }
    return horizon;
  }
  bool Survives(const Life& life) const { return life.death >= HorizonOf(life); }

  static int64_t LiveAfter(const std::vector<Life>& lives, int64_t event) {
    int64_t bytes = 0;
    for (const Life& life : lives)
      bytes += life.birth <= event && event < life.death ? life.size : 0;
    return bytes;
  }
  int64_t Peak() const {
    int64_t peak = 0;
    for (const Life& life : own_) peak = std::max(peak, LiveAfter(own_, life.birth));
    return peak;
  }
  template <typename Weight>
  int64_t SumOfOwn(Weight weight) const {
    int64_t sum = 0;
    for (const Life& life : own_) sum += std::invoke(weight, life);
    return sum;
  }
  template <typename Weight>
  int64_t SumOfEvents(Weight weight) const {
    int64_t sum = 0;
    for (int64_t event = 0; event < run_.end(); ++event) sum += weight(event, run_.steps[event]);
    return sum;
  }
  int64_t CountOf(EventKind kind) const {
    return SumOfEvents([&](int64_t event, const auto& step) {
      return step.kind == kind && Has(step.thread, event);
    });
  }
  int64_t Survivors() const {
    return SumOfOwn([&](const Life& life) { return Survives(life); });
  }
  int64_t First() const { return jobs_.front().begin; }
  int64_t Last() const { return std::ranges::max(jobs_, {}, &LoggedRun::Job::end).end; }

  LoggedRun run_;
  Arguments window_;
  std::vector<LoggedRun::Job> jobs_;
  std::vector<Life> own_;
};

TEST_P(WindowTest, SummaryIsOfItsOwnEventsAndObjects) {
  const Table summary = Ask("summary");
  ASSERT_FALSE(own_.empty());
  EXPECT_EQ(Sum(summary, "objects"), std::ssize(own_));
  EXPECT_EQ(Sum(summary, "bytes"), SumOfOwn(&Life::size));
  EXPECT_EQ(Sum(summary, "peak_live_bytes"), Peak());
  EXPECT_EQ(Sum(summary, "outlived_objects"), Survivors());
  EXPECT_EQ(Sum(summary, "outlived_bytes"),
            SumOfOwn([&](const Life& life) { return Survives(life) ? life.size : 0; }));
  EXPECT_EQ(Sum(summary, "events"),
            SumOfEvents([&](int64_t event, const auto& step) { return Has(step.thread, event); }));
  EXPECT_EQ(Sum(summary, "ticks"), CountOf(EventKind::kEnter) + CountOf(EventKind::kExit));
  EXPECT_EQ(Sum(summary, "collections"), SumOfEvents([&](int64_t event, const auto& step) {
              return step.kind == EventKind::kCollection && Has(std::nullopt, event);
            }));
  // The clock stands still after the last event.
  EXPECT_EQ(Sum(summary, "duration"), SumOfEvents([&](int64_t event, const auto& /*step*/) {
              return Has(std::nullopt, event) && event + 1 < run_.end() ? 1000 : 0;
            }));

  EXPECT_EQ(Sum(summary, "initial_bytes"), LiveAfter(run_.lives, First() - 1));
  int64_t peak = 0;
  for (int64_t event = 0; event < run_.end(); ++event) {
    if (!Has(std::nullopt, event)) continue;
    peak = std::max({peak, LiveAfter(run_.lives, event - 1), LiveAfter(run_.lives, event)});
  }
  EXPECT_EQ(Sum(summary, "peak_heap_bytes"), peak);
}

TEST_P(WindowTest, TablesOfObjectsAgreeOnWhatIsBornAndWhatSurvives) {
  for (const char* command : {"sites", "types"}) {
    const Table table = Ask(command);
    EXPECT_EQ(Sum(table, "bytes"), SumOfOwn(&Life::size));
    EXPECT_EQ(Sum(table, "survivors"), Survivors());
  }
  EXPECT_EQ(Sum(Ask("survival"), "objects"), std::ssize(own_) - Survivors());

  const Table objects = Ask("objects");
  ASSERT_EQ(objects.rows(), own_.size());
  for (size_t row = 0; row < objects.rows(); ++row) {
    const Life& life = run_.lives[objects.Get<int64_t>(row, "id").value() - 1];
    EXPECT_EQ(objects.Get<std::string_view>(row, "fate"), Survives(life) ? "outlived" : "died");
    EXPECT_EQ(objects.Get<int64_t>(row, "death").value_or(INT64_MAX), life.death);
  }

  const Table clusters = Ask("clusters");
  EXPECT_EQ(Sum(clusters, "objects"), std::ssize(own_));
  EXPECT_EQ(Ask("clusters", {{"each", true}}).rows(), std::ssize(own_) - Survivors());

  const Table calls = Ask("calls");
  EXPECT_EQ(Sum(calls, "born_bytes"), SumOfOwn(&Life::size));
  EXPECT_EQ(Sum(calls, "died_objects"), std::ssize(own_) - Survivors());
}

TEST_P(WindowTest, HeapIsAtItsOwnPeakOrEnd) {
  EXPECT_EQ(Sum(Ask("heap", {{"by", "all"}}), "bytes"), Peak());
  EXPECT_EQ(Sum(Ask("heap", {{"by", "all"}, {"at", "window-end"}}), "bytes"),
            LiveAfter(own_, Last() - 1));
  EXPECT_EQ(Sum(Ask("heap", {{"by", "all"}, {"at", "end"}}), "bytes"), LiveAfter(own_, run_.end()));
}

TEST_P(WindowTest, TimelineRunsFromItsOpeningToItsEnd) {
  const Table by_event = Ask("timeline", {{"clock", "events"}, {"points", int64_t{10}}});
  ASSERT_GT(by_event.rows(), 1);
  EXPECT_EQ(by_event.Get<int64_t>(0, "position"), First());
  EXPECT_EQ(by_event.Get<int64_t>(by_event.rows() - 1, "position"), Last());
  for (size_t row = 0; row < by_event.rows(); ++row) {
    const int64_t event = std::min(by_event.Get<int64_t>(row, "position").value(), Last() - 1);
    EXPECT_EQ(by_event.Get<int64_t>(row, "live_bytes"), LiveAfter(own_, event)) << event;
  }

  const Table by_bytes = Ask("timeline");
  const size_t last = by_bytes.rows() - 1;
  EXPECT_EQ(by_bytes.Get<int64_t>(0, "position"), run_.steps[First()].bytes_before);
  EXPECT_EQ(by_bytes.Get<int64_t>(last, "position"), run_.steps[Last()].bytes_before);
  EXPECT_EQ(by_bytes.Get<int64_t>(last, "offset"),
            run_.steps[Last()].bytes_before - run_.steps[First()].bytes_before);
  EXPECT_EQ(by_bytes.Get<int64_t>(last, "live_bytes"), LiveAfter(own_, Last() - 1));
  EXPECT_EQ(Ask("timeline", {{"clock", "time"}}).Get<int64_t>(0, "position"), 1000 * First());
}

TEST_P(WindowTest, DragEndsWithItAndIsAveragedOverIt) {
  const auto drag = static_cast<double>(SumOfOwn([&](const Life& life) {
    const int64_t end = run_.steps[std::min(life.death, HorizonOf(life))].bytes_before;
    const int64_t last_use = run_.steps[life.last_use + 1].bytes_before;
    return life.size == 16 ? life.size * std::max<int64_t>(end - last_use, 0) : 0;
  }));
  const int64_t length = SumOfEvents([&](int64_t event, const auto& step) {
    return Has(std::nullopt, event) ? run_.steps[event + 1].bytes_before - step.bytes_before : 0;
  });
  const Table table = Ask("drag", {{"type", "T16"}});
  ASSERT_EQ(table.rows(), drag == 0 ? 0 : 1);
  if (drag == 0) return;
  EXPECT_EQ(table.Get<double>(0, "drag"), drag);
  EXPECT_EQ(table.Get<int64_t>(0, "wasted_bytes"), std::llround(drag / length));
}

TEST_P(WindowTest, TablesOfEventsHaveItsEvents) {
  const Table dump = Ask("dump");
  EXPECT_EQ(Sum(dump, "position"), SumOfEvents([&](int64_t event, const auto& step) {
              return Has(step.thread, event) ? event : 0;
            }));
  EXPECT_EQ(Ask("gc").rows(), Sum(Ask("summary"), "collections"));
  EXPECT_EQ(Sum(Ask("stability"), "targets"), CountOf(EventKind::kFieldStore));
}

TEST_P(WindowTest, SimulatedHeapIsCarriedIntoIt) {
  int64_t heap = 0;
  for (const Life& life : run_.lives) heap = std::max(heap, LiveAfter(run_.lives, life.birth));
  heap += 1000;
  int64_t used = 0;
  int64_t collections = 0;
  int64_t marked = 0;
  for (const Life& life : run_.lives) {
    if (used + life.size > heap) {
      used = LiveAfter(run_.lives, life.birth - 1);
      collections += Has(std::nullopt, life.birth);
      marked += Has(std::nullopt, life.birth) ? used : 0;
    }
    used += life.size;
  }
  const Table table = Ask("simulate", {{"collector", "mark-sweep"}, {"heap", heap}});
  EXPECT_EQ(Sum(table, "full_collections"), collections);
  EXPECT_EQ(Sum(table, "marked_bytes"), marked);
}

INSTANTIATE_TEST_SUITE_P(RandomRuns, WindowTest,
                         testing::Combine(testing::Range(0, 8),
                                          testing::Values(Scope::kRange, Scope::kOwnSpans,
                                                          Scope::kMixedSpans, Scope::kOneSpan,
                                                          Scope::kSpansInRange)));

TEST(SimulatedWindowsTest, AddUpToTheWholeRun) {
  const LoggedRun run(1, 4);
  const auto simulate = [&](Arguments window) {
    window.insert({{"heap", "12KiB"}, {"nursery", "512"}, {"collector", "generational"}});
    return Must(Query(run.trace(), "simulate", std::move(window)));
  };
  std::vector<Table> parts;
  for (int64_t from = 0; from < run.end(); from += 37) {
    parts.push_back(simulate({{"since", from}, {"until", from + 37}}));
    // A store counts in its own window, even if no birth comes between it and the edge.
    const auto steps = std::span(run.steps).subspan(from, std::min<int64_t>(37, run.end() - from));
    EXPECT_LE(Sum(parts.back(), "remembered_stores"),
              std::ranges::count(steps, EventKind::kFieldStore, &LoggedRun::Step::kind));
  }
  const Table whole = simulate({});
  for (const char* column :
       {"minor_collections", "copied_bytes", "promoted_bytes", "remembered_stores"}) {
    int64_t sum = 0;
    for (const Table& part : parts) sum += Sum(part, column);
    EXPECT_GT(sum, 0) << column;
    EXPECT_EQ(sum, Sum(whole, column)) << column;
  }
}

// Three spans `App:run` of one call each, with 1, 2 and 3 objects that live to the end. A mark
// `round` precedes each, and a call with one object follows each.
class NamedWindowTest : public testing::Test {
 protected:
  NamedWindowTest() : trace_({.detail = Detail::kCalls}) {
    const uint32_t method = trace_->Define(Method{"App", "run"});
    const uint32_t site = trace_->Define(Site{trace_->Define(Type{"Row", {}, 16}), method});
    const uint32_t span = trace_->Define(Label{"App:run"});
    const uint32_t mark = trace_->Define(Label{"round"});
    std::vector<Handle> rows;
    const auto call = [&](int objects) {
      trace_->Add(EventKind::kEnter, method);
      for (int i = 0; i < objects; ++i) trace_->Root(rows.emplace_back(trace_->New(site)));
      trace_->Add(EventKind::kExit, method);
    };
    trace_->Add(EventKind::kSpanEnd, span);
    for (int round = 1; round <= 3; ++round) {
      marks_.push_back(trace_->position());
      trace_->Add(EventKind::kMark, mark);
      trace_->Add(EventKind::kSpanBegin, span);
      call(round);
      trace_->Add(EventKind::kSpanEnd, span);
      call(1);
    }
    trace_->Add(EventKind::kSpanBegin, trace_->Define(Label{"open"}));
    call(5);
  }

  ScratchTrace trace_;
  std::vector<uint64_t> marks_;
};

TEST_F(NamedWindowTest, CountsFromOne) {
  const TraceReader& trace = trace_.Finish();
  EXPECT_EQ(Must(Locate(trace, "mark:round")), marks_[0]);
  EXPECT_EQ(Must(Locate(trace, "mark:round:2")), marks_[1]);
  EXPECT_EQ(Must(Locate(trace, "mark:round:last")), marks_[2]);
  const auto objects = [&](Arguments window) {
    return Sum(Must(Query(trace, "summary", std::move(window))), "objects");
  };
  EXPECT_EQ(objects({{"span", "App:run"}}), 6);
  EXPECT_EQ(objects({{"span", "App:run:2"}}), 2);
  EXPECT_EQ(objects({{"span", "App:run:last"}}), 3);
  EXPECT_EQ(objects({{"span", "App:run"}, {"since", "mark:round:2"}}), 5);
  EXPECT_EQ(objects({{"since", "mark:round:2"}, {"until", "mark:round:3"}}), 3);
}

TEST_F(NamedWindowTest, CallsAreThoseWithinIt) {
  const TraceReader& trace = trace_.Finish();
  EXPECT_EQ(Sum(Must(Query(trace, "calls")), "calls"), 7);
  EXPECT_EQ(Sum(Must(Query(trace, "calls", {{"span", "App:run"}})), "calls"), 3);
  EXPECT_EQ(Sum(Must(Query(trace, "calls", {{"until", "mark:round:2"}})), "calls"), 2);
}

TEST_F(NamedWindowTest, ErrorsSayWhatThereIs) {
  const TraceReader& trace = trace_.Finish();
  const auto error = [&](const char* command, Arguments window) {
    return std::string(Query(trace, command, std::move(window)).status().message());
  };
  EXPECT_EQ(error("sites", {{"span", "round"}}),
            "there is no span 'round'; the spans are 'App:run' (3), 'open' (1)");
  EXPECT_EQ(error("heap", {{"at", "mark:warm:2"}}),
            "there is no mark 'warm:2'; the marks are 'round' (3)");
  for (const char* span : {"App:run:0", "App:run:4"}) {
    EXPECT_THAT(error("sites", {{"span", span}}), HasSubstr("this trace has 3, counted from 1"));
  }
  EXPECT_THAT(error("sites", {{"span", "App:run:-1"}}), HasSubstr("the spans are"));
  EXPECT_EQ(error("verify", {{"span", "open"}}),
            "verify is about the whole trace, so --span does not apply");
  EXPECT_EQ(error("export", {{"to", "hprof"}, {"output", "unused"}, {"span", "open"}}),
            "--span does not apply to hprof");
}

TEST_F(NamedWindowTest, SaysWhatItLacks) {
  const TraceReader& trace = trace_.Finish();
  const Table open = Must(Query(trace, "types", {{"span", "open"}}));
  EXPECT_EQ(Sum(open, "survivors"), 5);
  EXPECT_THAT(open.notes(), Contains(HasSubstr("still open when the trace ended: 1")));
  EXPECT_THAT(open.notes(), Contains(HasSubstr("began before the trace did: 1")));
}

TEST_F(NamedWindowTest, AnEmptyOneGivesNothingAndANote) {
  const TraceReader& trace = trace_.Finish();
  const Arguments backwards = {{"since", "mark:round:3"}, {"until", "mark:round:2"}};
  for (const char* command :
       {"sites", "survival", "timeline", "heap", "leaks", "clusters", "objects", "dump"}) {
    const Table table = Must(Query(trace, command, backwards));
    EXPECT_EQ(table.rows(), 0) << command;
    EXPECT_THAT(table.notes(), Contains(HasSubstr("The window is empty"))) << command;
  }
  EXPECT_EQ(Sum(Must(Query(trace, "summary", backwards)), "events"), 0);
  EXPECT_EQ(Sum(Must(Query(trace, "simulate", backwards)), "minor_collections"), 0);
}

TEST_F(NamedWindowTest, SurvivorsAreKnownIfItEndsBeforeTheCut) {
  const TraceReader& trace = trace_.Cut();
  EXPECT_EQ(Sum(Must(Query(trace, "summary", {{"span", "App:run"}})), "outlived_objects"), 6);
  EXPECT_EQ(Sum(Must(Query(trace, "sites", {{"span", "App:run"}})), "survivors"), 6);
  EXPECT_EQ(Must(Query(trace, "summary", {{"span", "open"}})).At(0, "outlived_objects"), Cell());
}

}  // namespace
}  // namespace qtrtrace
