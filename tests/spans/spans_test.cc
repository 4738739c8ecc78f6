#include <gmock/gmock.h>

#include <algorithm>
#include <array>
#include <random>

#include "qtrtrace/span_list.h"
#include "tests/spans/span_trace.h"

namespace qtrtrace {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAreArray;

TEST(SpanListTest, AnEndClosesTheLatestSpanOfItsLabelAndThread) {
  SpanTrace trace(2, /*chunk_events=*/3);
  trace.End("a");
  trace.Begin("a");
  trace.Begin("a");
  trace->SetThread(1);
  trace.Begin("a", true);
  trace.End("a");
  trace.MarkAs("b:1");
  trace->SetThread(0);
  trace.End("a");
  const SpanList list = Must(ListSpans(trace.Finish()));
  EXPECT_THAT(list.names, ElementsAre("a", "b:1"));
  EXPECT_THAT(list.spans, ElementsAre(Span{1, 7, 0, 0, false, false}, Span{2, 6, 0, 0, false, true},
                                      Span{3, 7, 0, 1, true, false}));
  EXPECT_THAT(list.marks, ElementsAre(Mark{5, 1, 1}));
  EXPECT_THAT(list.Notes(), ElementsAre(HasSubstr("ended: 2."), HasSubstr("did: 2.")));
}

TEST(SpansTest, RecursionCountsOnceInAName) {
  SpanTrace trace;
  trace.Begin("walk");
  trace.Keep(4000, 1, Origin::kInitial);
  trace.Keep(8);
  trace.Begin("walk");
  const Handle result = trace.Keep(80);
  trace.End("walk");
  trace.Drop(result);
  trace.End("walk");
  const TraceReader& reader = trace.Finish();
  EXPECT_THAT(RowsOf(Must(Query(reader, "spans")), {"spans", "objects", "bytes", "kept_bytes"}),
              ElementsAre("2 2 88 8"));
  EXPECT_THAT(RowsOf(Must(Query(reader, "spans", {{"each", true}})),
                     {"number", "bytes", "kept_bytes", "peak_bytes"}),
              ElementsAre("1 88 8 88", "2 80 80 80"));
}

TEST(SpansTest, PercentilesAreOfSingleSpans) {
  SpanTrace trace;
  for (uint32_t i = 0; i < 200; ++i) {
    trace.Begin("request");
    trace.Waste(8 * (i * 7 % 200 + 1));
    trace.End("request");
  }
  const Table table = Must(Query(trace.Finish(), "spans"));
  EXPECT_THAT(RowsOf(table, {"p50_bytes", "p90_bytes", "p99_bytes", "max_bytes"}),
              ElementsAre("800 1440 1584 1600"));
  EXPECT_EQ(table.Get<double>(0, "bytes_per_span"), 804);
}

TEST(SpansTest, ChoosesWholeSpansByNameThreadAndWindow) {
  SpanTrace trace(2);
  for (uint32_t i = 1; i <= 4; ++i) {  // Five events each.
    trace->SetThread(i % 2);
    trace.Begin(i == 4 ? "other" : "request");
    trace.Waste(8 * i);
    trace.End(i == 4 ? "other" : "request");
  }
  const TraceReader& reader = trace.Finish();
  const auto each = [&](const std::string& option, const std::string& value) {
    return Must(Query(reader, "spans", {{"each", true}, {option, value}}));
  };
  const std::vector<std::string> columns = {"name", "number", "bytes"};
  EXPECT_THAT(RowsOf(each("name", "o*"), columns), ElementsAre("other 1 32"));
  EXPECT_THAT(RowsOf(each("thread", "t1"), columns), ElementsAre("request 1 8", "request 3 24"));
  EXPECT_THAT(RowsOf(each("span", "request:2"), columns), ElementsAre("request 2 16"));
  const Table late = each("since", "7");
  EXPECT_THAT(RowsOf(late, columns), ElementsAre("request 3 24", "other 1 32"));
  EXPECT_THAT(late.notes(), Contains(HasSubstr("outside the window: 1.")));
}

TEST(SpansTest, SaysHowToGetSpans) {
  SpanTrace trace;
  trace.Waste(8);
  const Table table = Must(Query(trace.Finish(), "spans"));
  EXPECT_EQ(table.rows(), 0);
  EXPECT_THAT(table.notes(), Contains(HasSubstr("--span METHOD")));
}

// A step for each level and object would take minutes.
TEST(SpansTest, DeepNestingIsExact) {
  constexpr int64_t kDepth = 100000;
  SpanTrace trace;
  std::vector<Handle> arrays;
  for (int64_t i = 0; i < kDepth; ++i) {
    trace.Begin("walk");
    arrays.push_back(trace.Keep(8));
  }
  for (const Handle array : arrays) {
    trace.Drop(array);
    trace.End("walk");
  }
  const Table table = Must(Query(trace.Finish(), "spans"));
  EXPECT_EQ(table.Get<int64_t>(0, "bytes"), 8 * kDepth);
  EXPECT_EQ(table.Get<int64_t>(0, "peak_bytes"), 8 * kDepth);
  EXPECT_EQ(table.Get<int64_t>(0, "max_kept_bytes"), 8 * kDepth / 2);
}

// Spans of both kinds that nest, overlap and stay open, with the answers worked out plainly.
class RandomSpans {
 public:
  explicit RandomSpans(uint32_t seed) : threads_(1 + seed % 4), trace_(threads_, 50), dice_(seed) {
    for (int step = 0; step < 400; ++step) Step();
  }

  const TraceReader& Finish() { return trace_.Finish(); }

  // name, objects, bytes, kept_bytes, peak_bytes
  std::vector<std::string> Each() const {
    std::vector<std::string> rows;
    for (const Stretch& span : spans_) {
      Sums sums{};
      uint64_t peak = 0;
      for (const Array& array : arrays_) {
        if (!span.Holds(array)) continue;
        Add(array, span.end, sums);
        uint64_t live = 0;
        for (const Array& other : arrays_) {
          const bool is_alive = other.birth <= array.birth && array.birth < other.death;
          if (is_alive && span.Holds(other)) live += other.bytes;
        }
        peak = std::max(peak, live);
      }
      rows.push_back(span.name + Spell(sums) + " " + std::to_string(peak));
    }
    return rows;
  }

  // name, line, objects, bytes, kept_bytes
  std::vector<std::string> ByLine(bool each) const {
    std::map<std::string, Sums> sums;
    for (const Array& array : arrays_) {
      std::map<std::string, uint64_t> ends;
      std::map<std::string, int> numbers;
      for (const Stretch& span : spans_) {
        const std::string key =
            span.name + (each ? " " + std::to_string(++numbers[span.name]) : "");
        if (span.Holds(array)) ends[key] = std::max(ends[key], span.end);
      }
      for (const auto& [key, end] : ends) {
        Add(array, end, sums[key + " App.run:" + std::to_string(array.line)]);
      }
    }
    std::vector<std::string> rows;
    rows.reserve(sums.size());
    for (const auto& [key, sum] : sums) rows.push_back(key + Spell(sum));
    return rows;
  }

 private:
  static constexpr uint64_t kNever = UINT64_MAX;
  using Sums = std::array<uint64_t, 3>;
  struct Array {
    uint32_t thread, bytes, line;
    uint64_t birth;
    Handle handle;
    uint64_t death = kNever;
  };
  struct Stretch {
    std::string name;
    uint32_t thread;
    bool all_threads;
    uint64_t begin;
    uint64_t end = kNever;

    bool Holds(const Array& array) const {
      return (all_threads || thread == array.thread) && begin < array.birth && array.birth < end;
    }
  };

  static void Add(const Array& array, uint64_t end, Sums& sums) {
    sums = {sums[0] + 1, sums[1] + array.bytes, sums[2] + (array.death >= end ? array.bytes : 0)};
  }
  static std::string Spell(const Sums& sums) {
    std::string text;
    for (const uint64_t sum : sums) text += " " + std::to_string(sum);
    return text;
  }
  uint32_t Roll(size_t sides) { return dice_() % sides; }

  void Step() {
    const uint32_t thread = Roll(threads_);
    const uint64_t now = trace_->position();
    const std::string name(1, static_cast<char>('a' + Roll(3)));
    const bool all_threads = Roll(3) == 0;
    trace_->SetThread(thread);
    if (const uint32_t action = Roll(12); action == 0) {
      trace_.Begin(name, all_threads);
      spans_.push_back({name, thread, all_threads, now});
    } else if (action < 5) {
      trace_.End(name, all_threads);
      const auto open = std::find_if(spans_.rbegin(), spans_.rend(), [&](const Stretch& span) {
        return span.end == kNever && span.name == name && span.thread == thread &&
               span.all_threads == all_threads;
      });
      if (open != spans_.rend()) open->end = now;
    } else if (action < 8 || arrays_.empty()) {
      const uint32_t bytes = 8 + 8 * Roll(100);
      const uint32_t line = 1 + Roll(3);
      arrays_.push_back({thread, bytes, line, now, trace_.Keep(bytes, line)});
    } else if (Array& array = arrays_.rbegin()[Roll(std::min<size_t>(arrays_.size(), 20))];
               array.death == kNever) {
      trace_.Drop(array.handle);
      array.death = now;
    }
  }

  uint32_t threads_;
  SpanTrace trace_;
  std::mt19937 dice_;
  std::vector<Array> arrays_;
  std::vector<Stretch> spans_;
};

TEST(SpansTest, AgreesWithPlainCountingOnRandomSpans) {
  for (uint32_t seed = 0; seed < 60; ++seed) {
    SCOPED_TRACE(seed);
    RandomSpans random(seed);
    const TraceReader& reader = random.Finish();
    const std::string line = "line";
    ASSERT_EQ(RowsOf(Must(Query(reader, "spans", {{"each", true}})),
                     {"name", "objects", "bytes", "kept_bytes", "peak_bytes"}),
              random.Each());
    ASSERT_THAT(RowsOf(Must(Query(reader, "spans", {{"by", line}})),
                       {"name", "line", "objects", "bytes", "kept_bytes"}),
                UnorderedElementsAreArray(random.ByLine(false)));
    ASSERT_THAT(RowsOf(Must(Query(reader, "spans", {{"by", line}, {"each", true}})),
                       {"name", "number", "line", "objects", "bytes", "kept_bytes"}),
                UnorderedElementsAreArray(random.ByLine(true)));
  }
}

}  // namespace
}  // namespace qtrtrace
