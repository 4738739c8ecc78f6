#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sys/resource.h>

#include <algorithm>
#include <csignal>

#include "absl/cleanup/cleanup.h"
#include "tests/libtrace/sample_trace.h"

namespace qtrtrace {
namespace {

class FaultTest : public testing::Test {
 protected:
  static constexpr TraceBuilder::Options kOptions = {.overwrite = true, .chunk_events = 20};

  FaultTest() : whole_(Build()), bytes_(scratch_.Load()) {}

  const TraceReader& Build() {
    AddSample(*scratch_, events_);
    return scratch_.Finish();
  }

  // The file must give the chunks that lie wholly before `fault`, and admit that it lacks the rest.
  void ExpectIntactUpTo(uint64_t fault) {
    const auto trace = TraceReader::Open(damaged_.path());
    if (fault < kHeaderBytes) {
      ASSERT_FALSE(trace.ok()) << fault;
      return;
    }
    ASSERT_TRUE(trace.ok()) << trace.status();
    const auto before_fault = [&](const ChunkInfo& chunk) {
      return chunk.offset + kFrameBytes + chunk.stored_size <= fault;
    };
    std::vector<Event> expected = events_;
    const auto chunks = whole_.chunks(ChunkKind::kEvents);
    const auto lost = std::ranges::find_if_not(chunks, before_fault);
    if (lost != chunks.end()) expected.resize(lost->first_event);
    ASSERT_TRUE(AllEvents(**trace) == expected) << fault;
    const LossReport& losses = (*trace)->losses();
    ASSERT_EQ(losses.complete, before_fault(whole_.chunks(ChunkKind::kIndex).front())) << fault;
    ASSERT_EQ(losses.reason.empty(), losses.complete);
  }

  static constexpr uint64_t kHeaderBytes = 16;
  static constexpr uint64_t kFrameBytes = 24;
  const std::vector<Event> events_ = RandomEvents(1, 70);
  ScratchTrace scratch_{{}, kOptions};
  const TraceReader& whole_;
  const std::string bytes_;
  ScratchFile damaged_;
};

TEST_F(FaultTest, CutAtEveryByte) {
  for (size_t size = 0; size <= bytes_.size() && !HasFailure(); ++size) {
    damaged_.Save(bytes_.substr(0, size));
    ExpectIntactUpTo(size);
  }
}

TEST_F(FaultTest, EveryBitFlipped) {
  ASSERT_GE(8 * bytes_.size(), 10000);
  for (size_t bit = 0; bit < 8 * bytes_.size() && !HasFailure(); ++bit) {
    std::string bytes = bytes_;
    bytes[bit / 8] = static_cast<char>(bytes[bit / 8] ^ 1 << bit % 8);
    damaged_.Save(bytes);
    const bool in_minor_version = bit / 8 >= 12 && bit / 8 < kHeaderBytes;
    ExpectIntactUpTo(in_minor_version ? bytes.size() : bit / 8);
  }
}

TEST_F(FaultTest, WriteFailsAtEveryByte) {
  rlimit unlimited{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &unlimited), 0);
  const absl::Cleanup restore = [handler = signal(SIGXFSZ, SIG_IGN)] { signal(SIGXFSZ, handler); };
  for (rlim_t size = 0; size < bytes_.size() && !HasFailure(); ++size) {
    std::filesystem::remove(damaged_.path());
    const rlimit limited{size, unlimited.rlim_max};
    setrlimit(RLIMIT_FSIZE, &limited);
    auto builder = TraceBuilder::Create(damaged_.path(), {}, kOptions);
    if (builder.ok()) AddSample(**builder, events_);
    const absl::Status status = builder.ok() ? (*builder)->Finish() : builder.status();
    setrlimit(RLIMIT_FSIZE, &unlimited);
    EXPECT_THAT(status.ToString(), testing::HasSubstr("cannot write " + damaged_.path().string()));
    ExpectIntactUpTo(size);
  }
}

TEST_F(FaultTest, UncheckedDamageFailsTheReadThatMeetsIt) {
  const ChunkInfo chunk = whole_.chunks(ChunkKind::kEvents)[1];
  std::string bytes = bytes_;
  bytes[chunk.offset + kFrameBytes + 9] ^= 1;
  damaged_.Save(bytes);
  const auto trace = Must(TraceReader::Open(damaged_.path(), {.check_chunks = false}));
  EventBatch batch;
  EXPECT_TRUE(absl::IsDataLoss(trace->ReadEvents(chunk, batch)));
  EXPECT_TRUE(trace->ReadEvents(trace->chunks(ChunkKind::kEvents)[2], batch).ok());
}

TEST_F(FaultTest, NewerMajorVersionIsRefusedByName) {
  std::string bytes = bytes_;
  bytes[8] = 7;
  damaged_.Save(bytes);
  EXPECT_THAT(TraceReader::Open(damaged_.path()).status().ToString(),
              testing::ContainsRegex("version 7.*versions 1 to 2"));
}

// A checksum does not help against a faulty writer.
TEST_F(FaultTest, MalformedMessageIsRefusedOrSound) {
  std::mt19937_64 random(1);
  const ChunkInfo chunk = whole_.chunks(ChunkKind::kEvents).front();
  int refused = 0;
  for (int round = 0; round < 3000; ++round) {
    std::vector<uint64_t> message = Must(whole_.ReadMessage(chunk));
    message[random() % message.size()] ^= (1 + random() % 255) << random() % 8 * 8;
    damaged_.Save(bytes_.substr(0, chunk.offset) +
                  Must(EncodeChunk(ChunkKind::kEvents, chunk.label, message)).bytes);
    const auto trace = Must(TraceReader::Open(damaged_.path()));
    EventBatch batch;
    if (!trace->ReadEvents(trace->chunks(ChunkKind::kEvents).front(), batch).ok()) {
      ++refused;
      continue;
    }
    EventBatch copy;
    for (const Event& event : batch) {
      ASSERT_LT(event.thread, kSampleDefinitions);
      if (event.kind == EventKind::kBirth) {
        ASSERT_LT(event.operand, kSampleDefinitions);
      }
      copy.Append(event);
    }
    ASSERT_EQ(copy.size(), chunk.label);
    ASSERT_EQ(copy.objects, batch.objects);
    ASSERT_EQ(copy.numbers, batch.numbers);
  }
  EXPECT_GT(refused, 300);
}

}  // namespace
}  // namespace qtrtrace
