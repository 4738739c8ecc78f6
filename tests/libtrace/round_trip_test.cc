#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "libtrace/format/message.h"
#include "schema/trace.capnp.h"
#include "tests/libtrace/sample_trace.h"

namespace qtrtrace {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(RoundTripTest, KeepsEveryEvent) {
  for (const uint32_t chunk_events : {1U, 2U, 63U, 5000U, 200000U}) {
    const std::vector<Event> events = RandomEvents(chunk_events, chunk_events + 300);
    ScratchTrace scratch({}, {.chunk_events = chunk_events});
    AddSample(*scratch, events);
    const TraceReader& trace = scratch.Finish();
    EXPECT_TRUE(trace.losses().complete);
    EXPECT_EQ(trace.event_count(), events.size());
    EXPECT_TRUE(AllEvents(trace) == events) << chunk_events;
  }
}

TEST(RoundTripTest, KeepsAChunkInWhichNoOpRepeats) {
  std::vector<Event> events;
  for (uint32_t i = 0; i < 200000; ++i) {
    events.push_back({EventKind::kFieldStore, i * 601, 0, {i + 1, 0}, {}, i});
  }
  ScratchTrace scratch;
  AddSample(*scratch, events);
  EXPECT_TRUE(AllEvents(scratch.Finish()) == events);
}

TEST(RoundTripTest, KeepsDefinitionsAcrossInstalments) {
  ScratchTrace scratch({Detail::kUses, "test", "JVM 17", "Main", {"-Xa", "-Xb"}, 12, 16, true});
  scratch->Define(Type{"A"});
  Must(scratch->Flush());
  scratch->Define(Type{"Bé[]", TypeKind::kReferenceArray, 16, 4, {"x", "y"}, 1, 77});
  scratch->Define(Method{"C", "m", "()V", "C.java", "file:/c.jar"});
  scratch->Define(CallSite{0, 8});
  scratch->Define(Incident{Incident::kOutOfMemory, "full", 64, {0, 0}});
  scratch->Define(Label{"iteration", true});
  scratch->Define(Site{1, 0, 3, 4, Origin::kDiscovered});
  scratch->Define(Statics{77, "C", 5, {"C.s"}});
  scratch->Define(Thread{"worker", 9, true});
  scratch->Define(Pause{1, 2, 0, std::nullopt, 5, "G1", "why"});
  scratch->Define(Gap{"C.big", "too long"});
  const Definitions& read = scratch.Finish().definitions();

  const RunInfo& run = *read.run;
  EXPECT_EQ(std::tie(run.detail, run.producer, run.jvm, run.program, run.start_unix_nanos,
                     run.object_alignment, run.deaths_stated),
            std::tuple(Detail::kUses, "test", "JVM 17", "Main", 12, 16, true));
  EXPECT_THAT(run.vm_flags, ElementsAre("-Xa", "-Xb"));
  EXPECT_EQ(read.types.at(0).weak_slot, kNoIndex);
  EXPECT_THAT(read.types.at(1), testing::FieldsAre("Bé[]", TypeKind::kReferenceArray, 16, 4,
                                                   ElementsAre("x", "y"), 1, 77));
  EXPECT_THAT(read.methods,
              ElementsAre(testing::FieldsAre("C", "m", "()V", "C.java", "file:/c.jar")));
  EXPECT_THAT(read.call_sites, ElementsAre(testing::FieldsAre(0, 8)));
  EXPECT_THAT(read.labels, ElementsAre(testing::FieldsAre("iteration", true)));
  EXPECT_THAT(read.incidents, ElementsAre(testing::FieldsAre(Incident::kOutOfMemory, "full", 64,
                                                             ElementsAre(0, 0))));
  EXPECT_THAT(read.sites, ElementsAre(testing::FieldsAre(1, 0, 3, 4, Origin::kDiscovered)));
  EXPECT_THAT(read.statics, ElementsAre(testing::FieldsAre(77, "C", 5, ElementsAre("C.s"))));
  EXPECT_THAT(read.threads, ElementsAre(testing::FieldsAre("worker", 9, true)));
  EXPECT_THAT(read.pauses, ElementsAre(testing::FieldsAre(1, 2, 0, std::nullopt, 5, "G1", "why")));
  EXPECT_THAT(read.gaps, ElementsAre(testing::FieldsAre("C.big", "too long")));
}

TEST(RoundTripTest, KeepsStacksAndFrameRoots) {
  ScratchTrace scratch({.has_stacks = true});
  const uint32_t site = scratch->Define(Site{scratch->Define(Type{"A"})});
  for (uint32_t line = 0; line < 3; ++line) {
    scratch->Define(CallSite{scratch->Define(Method{"C", "m"}), line});
    scratch->Define(Thread{"t"});
  }
  scratch->SetStack(std::array{0U, 1U});
  for (int i = 0; i < 17; ++i) scratch->New(site);
  scratch->SetStack(std::array{0U, 2U});
  scratch->SetThread(2);
  scratch->New(site);
  const std::vector<FrameRoot> roots = {{1, 2, 9, "held"}, {2, 0}};
  scratch->Write(0, roots);
  const TraceReader& trace = scratch.Finish();

  EventBatch batch;
  Must(trace.ReadEvents(trace.chunks(ChunkKind::kEvents).front(), batch));
  using enum StackStep::Action;
  EXPECT_THAT(batch.stack_steps,
              ElementsAre(StackStep(kPush, 0), StackStep(kPush, 1, 15), StackStep(kPop, 0, 2),
                          StackStep(kPop, 1), StackStep(kPush, 2), StackStep(kThread, 2),
                          StackStep(kPop, 0, 1)));
  EXPECT_EQ(Must(trace.ReadFrameRoots(trace.chunks(ChunkKind::kFrameRoots).front())), roots);
}

TEST(RoundTripTest, KeepsTimesSnapshotsAndUnknownChunks) {
  const auto future = static_cast<ChunkKind>(999);
  const std::vector<uint64_t> message = {1, 2, 3};
  ScratchTrace scratch;
  const uint32_t site = scratch->Define(Site{scratch->Define(Type{"A"})});
  scratch->SetTime(5);
  scratch->New(site);
  scratch->SetTime(UINT64_MAX);
  scratch->Write(Must(EncodeChunk(future, 42, message)));
  scratch->Write(SnapshotPart{3, {1, 2}, {0, 0}, {2, 1}, {2, kSkippedSlot, 0}});
  scratch->New(site);
  const TraceReader& trace = scratch.Finish();

  EventBatch batch;
  Must(trace.ReadEvents(trace.chunks(ChunkKind::kEvents).front(), batch));
  EXPECT_THAT(batch.times,
              ElementsAre(testing::FieldsAre(0, 5), testing::FieldsAre(1, UINT64_MAX)));
  EXPECT_THAT(Must(trace.ReadSnapshotPart(trace.chunks(ChunkKind::kSnapshotPart).front())),
              testing::FieldsAre(3, ElementsAre(1, 2), ElementsAre(0, 0), ElementsAre(2, 1),
                                 ElementsAre(2, kSkippedSlot, 0)));
  EXPECT_EQ(trace.chunks(future).front().label, 42);
  EXPECT_EQ(Must(trace.ReadMessage(trace.chunks(future).front())), message);
  EXPECT_EQ(AllEvents(trace).size(), 2);
}

TEST(RoundTripTest, SkipsFieldsOfALaterVersion) {
  capnp::MallocMessageBuilder message;
  auto longer = message.initRoot<capnp::AnyPointer>().initAsAnyStruct(2, 12);
  longer.getDataSection()[3] = 7;
  longer.getPointerSection()[11].setAs<capnp::Text>("from the future");
  longer.as<schema::Definitions>().initTypes(1)[0].setName("A");
  ScratchTrace scratch;
  scratch->Write(Must(EncodeMessage(ChunkKind::kDefinitions, 0, message)));
  const TraceReader& trace = scratch.Finish();
  EXPECT_TRUE(trace.losses().complete);
  EXPECT_EQ(trace.definitions().types.at(0).name, "A");
}

TEST(RoundTripTest, IndexGivesRandomAccess) {
  const std::vector<Event> events = RandomEvents(1, 1000);
  ScratchTrace scratch({}, {.chunk_events = 100});
  AddSample(*scratch, events);
  scratch.Finish();
  const auto trace = Must(TraceReader::Open(scratch.path(), {.check_chunks = false}));
  EventBatch batch;
  Must(trace->ReadEvents(trace->chunks(ChunkKind::kEvents)[7], batch));
  EXPECT_EQ(*batch.begin(), events[700]);
}

TEST(RoundTripTest, CopyIsTheSameFile) {
  ScratchTrace scratch({}, {.chunk_events = 100});
  AddSample(*scratch, RandomEvents(1, 1000));
  const ScratchFile copy;
  const auto writer = Must(TraceWriter::Create(copy.path(), {}));
  Must(scratch.Finish().CopyTo(*writer));
  Must(writer->Finish());
  EXPECT_TRUE(copy.Load() == scratch.Load());
}

TEST(RoundTripTest, VisitorErrorStopsReading) {
  ScratchTrace scratch({}, {.chunk_events = 10});
  AddSample(*scratch, RandomEvents(1, 1000));
  int visits = 0;
  const absl::Status status = scratch.Finish().ForEachBatch([&](const EventBatch& /*batch*/) {
    return ++visits == 3 ? absl::AbortedError("enough") : absl::OkStatus();
  });
  EXPECT_TRUE(absl::IsAborted(status));
  EXPECT_EQ(visits, 3);
}

TEST(WriterTest, DoesNotOverwriteUnlessTold) {
  const ScratchFile file;
  file.Save("precious");
  EXPECT_THAT(TraceWriter::Create(file.path(), {}).status().ToString(), HasSubstr("--force"));
  EXPECT_EQ(file.Load(), "precious");
  EXPECT_TRUE(TraceWriter::Create(file.path(), {.overwrite = true}).ok());
}

TEST(WriterTest, FinishesWithinItsSizeLimit) {
  for (uint64_t limit = 300; limit < 5000; limit += 97) {
    const ScratchFile file;
    const auto writer = Must(TraceWriter::Create(file.path(), {}));
    writer->LimitSize(limit);
    size_t accepted = 0;
    while (writer->Write(Definitions{.types = {{std::to_string(accepted)}}}).ok()) ++accepted;
    Must(writer->Finish());
    EXPECT_LE(file.Load().size(), limit);
    EXPECT_EQ(Must(TraceReader::Open(file.path()))->definitions().types.size(), accepted);
  }
}

TEST(WriterTest, RefusesWhatNoReaderWouldAccept) {
  const ScratchFile file;
  const auto writer = Must(TraceWriter::Create(file.path(), {}));
  EXPECT_FALSE(writer->Write(Definitions{.sites = {{.type = 0}}}).ok());
  EXPECT_FALSE(writer->Write(Definitions{.run = RunInfo{.object_alignment = 12}}).ok());
  EXPECT_FALSE(writer->Write(SnapshotPart{0, {1}, {0}, {2}, {1}}).ok());
  EventBatch batch;
  batch.Append({EventKind::kFieldStore, 0, 0, {1, 2}});
  batch.objects.pop_back();
  EXPECT_FALSE(writer->Write(batch.columns()).ok());
  batch.objects.push_back(2);
  batch.runs.clear();
  EXPECT_FALSE(writer->Write(batch.columns()).ok());
}

TEST(WriterTest, BuilderRefusesWhatIsNotDefined) {
  for (const Event& event : {Event{EventKind::kBirth, 0, 0, {1}}, Event{EventKind::kExit, 0},
                             Event{EventKind::kRoot, 6, 0, {1}}, Event{EventKind::kRecycle, 0, 1},
                             Event{EventKind::kFieldStore, kMaxOperand + 1, 0, {1, 1}}}) {
    ScratchTrace scratch;
    scratch->SetThread(event.thread);
    scratch->Add(event.kind, event.operand, event.objects);
    EXPECT_TRUE(absl::IsInvalidArgument(scratch->Finish())) << NameOf(event.kind);
  }
}

}  // namespace
}  // namespace qtrtrace
