#include "qtrtrace/command.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "qtrtrace/locate.h"
#include "qtrtrace/names.h"
#include "tests/support/scratch_trace.h"

namespace qtrtrace {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAre;

class CommandTest : public testing::Test {
 protected:
  CommandTest() {
    const uint32_t method = trace_->Define(Method{"Main", "run"});
    const uint32_t node = trace_->Define(
        Site{trace_->Define(Type{.name = "a.Node", .base_size = 24, .fields = {"a.Node.next"}}),
             method, 7});
    const uint32_t ints = trace_->Define(
        Site{trace_->Define(Type{"int[]", TypeKind::kPrimitiveArray, 16, 4}), method});
    trace_->Define(Thread{"main"});
    const uint32_t worker = trace_->Define(Thread{"worker-1"});
    trace_->SetTime(0);
    const Handle kept = trace_->New(node);             // 0
    trace_->Root(kept);                                // 1
    trace_->Add(EventKind::kEnterStatic, method);      // 2
    const Handle array = trace_->NewArray(ints, 252);  // 3
    trace_->Store(kept, 0, array);                     // 4
    trace_->Store(kept, 0, 0);                         // 5
    trace_->SetThread(worker);
    trace_->New(node);                                             // 6
    trace_->Add(EventKind::kCollection, trace_->Define(Pause{}));  // 7
    trace_->SetTime(8'000'000);
  }

  static std::vector<int64_t> Integers(const Table& table, std::string_view column) {
    std::vector<int64_t> values;
    for (size_t row = 0; row < table.rows(); ++row) {
      values.push_back(table.Get<int64_t>(row, column).value_or(-1));
    }
    return values;
  }

  ScratchTrace trace_{{.detail = Detail::kCalls}};
};

TEST_F(CommandTest, Summary) {
  const Table summary = Must(Query(trace_.Finish(), "summary"));
  const std::pair<const char*, int64_t> expected[] = {
      {"events", 8},  {"objects", 3},         {"bytes", 1072},         {"peak_live_bytes", 1048},
      {"threads", 2}, {"outlived_bytes", 24}, {"duration", 8'000'000}, {"ticks", 1}};
  for (const auto& [column, value] : expected) {
    EXPECT_EQ(summary.Get<int64_t>(0, column), value) << column;
  }
  EXPECT_EQ(summary.Get<bool>(0, "complete"), true);
  EXPECT_TRUE(summary.notes().empty());
}

TEST_F(CommandTest, LossesAndGapsAreNoted) {
  trace_->Define(Gap{"Big.method", "too long"});
  const Table summary = Must(Query(trace_.Cut(), "summary"));
  EXPECT_EQ(summary.Get<bool>(0, "complete"), false);
  EXPECT_THAT(
      summary.notes(),
      ElementsAre(HasSubstr("cut short"), HasSubstr("Big.method: too long"), HasSubstr("unknown")));
}

TEST_F(CommandTest, Objects) {
  const Table objects = Must(Query(trace_.Finish(), "objects", {{"times", true}}));
  EXPECT_THAT(Integers(objects, "id"), ElementsAre(2, 3, 1));
  EXPECT_THAT(Integers(objects, "death"), ElementsAre(5, 6, -1));
  EXPECT_THAT(Integers(objects, "death_bytes"), ElementsAre(1048, 1072, -1));
  EXPECT_THAT(Integers(objects, "birth_tick"), ElementsAre(1, 1, 0));
  EXPECT_THAT(Integers(objects, "birth_time"), ElementsAre(3'000'000, 6'000'000, 0));
  EXPECT_EQ(objects.Get<std::string_view>(0, "cause"), "field");
  EXPECT_EQ(objects.Get<std::string_view>(1, "site"), "Main.run:7");
  EXPECT_EQ(objects.Get<std::string_view>(2, "fate"), "outlived");
}

TEST_F(CommandTest, Filters) {
  const TraceReader& trace = trace_.Finish();
  const auto ids = [&](const char* option, const std::string& value) {
    return Integers(Must(Query(trace, "objects", {{option, value}})), "id");
  };
  EXPECT_THAT(ids("type", "int[]"), ElementsAre(2));
  EXPECT_THAT(ids("type", "a.*"), UnorderedElementsAre(1, 3));
  EXPECT_THAT(ids("site", "*@0"), ElementsAre(2));
  EXPECT_THAT(ids("thread", "worker-?"), ElementsAre(3));
  EXPECT_THAT(ids("since", "3ms"), ElementsAre(2, 3));
  EXPECT_THAT(ids("until", "3"), ElementsAre(1));
}

TEST_F(CommandTest, Dump) {
  const TraceReader& trace = trace_.Finish();
  const Table stores = Must(Query(trace, "dump", {{"kind", std::string("field_store")}}));
  EXPECT_THAT(Integers(stores, "value"), ElementsAre(2, -1));
  EXPECT_EQ(stores.Get<std::string_view>(0, "detail"), "a.Node.next");
  EXPECT_THAT(Integers(Must(Query(trace, "dump", {{"object", int64_t{2}}})), "position"),
              ElementsAre(3, 4));
  const Arguments page = {{"since", std::string("50%")}, {"limit", int64_t{3}}};
  EXPECT_THAT(Integers(Must(Query(trace, "dump", page)), "position"), ElementsAre(4, 5, 6));
}

TEST_F(CommandTest, Moments) {
  const TraceReader& trace = trace_.Finish();
  const std::pair<const char*, uint64_t> expected[] = {
      {"start", 0}, {"end", 8},   {"peak", 3},  {"5", 5},      {"1,000", 8}, {"25%", 2},
      {"4.5ms", 5}, {"1 KiB", 3}, {"1049B", 6}, {"tick:1", 2}, {"gc:0", 7},  {"1s", 8}};
  for (const auto& [moment, position] : expected) {
    EXPECT_EQ(Must(Locate(trace, moment)), position) << moment;
  }
  for (const char* wrong : {"", "soon", "-1", "3 parsecs", "nan", "tick:"}) {
    EXPECT_TRUE(absl::IsInvalidArgument(Locate(trace, wrong).status())) << wrong;
  }
  EXPECT_TRUE(absl::IsOutOfRange(Locate(trace, "gc:1").status()));
}

TEST_F(CommandTest, WrongArgumentsAreWrongUsage) {
  const TraceReader& trace = trace_.Finish();
  for (const Arguments& wrong : std::vector<Arguments>{{{"colour", true}},
                                                       {{"limit", int64_t{-1}}},
                                                       {{"limit", std::string("3")}},
                                                       {{"kind", std::string("party")}}}) {
    EXPECT_TRUE(absl::IsInvalidArgument(Query(trace, "dump", wrong).status()));
  }
}

TEST_F(CommandTest, AMisspeltArgumentIsNamed) {
  const absl::Status status = Query(trace_.Finish(), "sites", {{"tpo", int64_t{3}}}).status();
  EXPECT_EQ(status, absl::InvalidArgumentError("sites has no option tpo"));
}

TEST_F(CommandTest, ACommandMayReadOnlyTheOptionsThatItDeclares) {
  const TraceReader& trace = trace_.Finish();
  const auto run = [&](auto read, std::string_view option) {
    const Command command = {.name = "test",
                             .options = {{.name = "top", .type = OptionType::kInteger}},
                             .run = [&](CommandContext& context) {
                               (context.*read)(option);
                               return absl::OkStatus();
                             }};
    Table table;
    return RunCommand(command, &trace, {{"top", int64_t{3}}}, table).status().ToString();
  };
  EXPECT_EQ(run(&CommandContext::Integer, "top"), "OK");
  EXPECT_THAT(run(&CommandContext::Flag, "tpo"), HasSubstr("does not declare: tpo"));
  EXPECT_THAT(run(&CommandContext::Has, "tpo"), HasSubstr("does not declare: tpo"));
  EXPECT_THAT(run(&CommandContext::Text, "top"), HasSubstr("wrong type: top"));
}

TEST(ReplayCacheTest, IsNotFooledByAReaderAtTheSameAddress) {
  ReplayCache cache;
  // Each reader is freed before the next is made, which most allocators then put in its place.
  for (size_t roots = 1; roots <= 20; ++roots) {
    ScratchTrace trace;
    const uint32_t site = trace->Define(Site{trace->Define(Type{"Row", {}, 16})});
    for (size_t i = 0; i < roots; ++i) trace->Root(trace->New(site));
    trace->New(site);
    EXPECT_EQ(Must(HeapAt(trace.Finish(), UINT64_MAX, {}, &cache)).objects.size(), roots);
  }
}

TEST(NamesTest, AnObjectWithAnUnloadedClassesHandleIsNoClass) {
  const Definitions definitions = {.types = {{"java.lang.Class"}, {"Row"}},
                                   .statics = {{.class_object = 7, .class_name = "Plugin"}}};
  const Names names(definitions);
  EXPECT_EQ(names.ClassOf(/*type=*/0, 7), "Plugin");
  EXPECT_EQ(names.ClassOf(/*type=*/1, 7 + (uint64_t{1} << 32)), "");
}

TEST_F(CommandTest, OnlyOneObserverMayTagFrames) {
  struct Tagger final : ReplayObserver {
    Hooks hooks() const override {
      return {.tag_frame = [](uint64_t caller, uint32_t /*method*/) { return caller + 1; }};
    }
  } first, second;
  const TraceReader& trace = trace_.Finish();
  EXPECT_TRUE(Replay(trace, first).ok());
  ReplayObserver* const both[] = {&first, &second};
  EXPECT_TRUE(absl::IsInvalidArgument(Replay(trace, both).status()));
}

}  // namespace
}  // namespace qtrtrace
