// All that runs on several threads without a JVM, for ThreadSanitizer.

#include <gtest/gtest.h>

#include <array>
#include <atomic>
#include <mutex>
#include <thread>
#include <vector>

#include "qtrtrace/import.h"
#include "recorder/log/sequencer.h"
#include "tests/support/scratch_trace.h"

namespace qtrtrace::agent {
namespace {

constexpr uint32_t kThreads = 4;

// The recorder from its threads' logs to the file. Its own threads never end, so neither may it.
struct Queue {
  explicit Queue(const std::filesystem::path& path)
      : output(UINT64_MAX, /*has_stacks=*/true, pool,
               [](const absl::Status& reason) { ADD_FAILURE() << reason; }) {
    sequencer.Begin(Must(TraceWriter::Create(path, {})), [] {});
  }

  // As a snapshot does.
  void Halt(bool is_last) {
    clock.Halt();
    sequencer.Interpose([](auto /*in_flight*/) { return Batch(); }, is_last);
    clock.Resume();
  }

  std::optional<Definitions> definitions = Definitions{.threads = std::vector<Thread>(kThreads)};
  std::atomic<uint64_t> epoch = 0;
  EventClock clock{epoch};
  BlockPool pool{uint64_t{1} << 20};  // So small that the threads must wait for the writer.
  Output output;
  Sequencer sequencer{clock, pool, output, [this] { return std::exchange(definitions, {}); }};
};

TEST(WriterQueueTest, KeepsEveryEventInTheOrderOfSynchronization) {
  constexpr uint32_t kStores = 200'000;
  constexpr uint32_t kStoresPerTurn = 100;
  const ScratchFile file;
  static Queue& queue = *new Queue(file.path());
  std::mutex mutex;
  Handle turns = 0;
  std::atomic<uint32_t> running = kThreads;
  std::vector<std::jthread> threads;
  for (uint32_t thread = 0; thread < kThreads; ++thread) {
    threads.emplace_back([&, thread] {
      ThreadLog& log = queue.sequencer.AddLog(/*may_wait=*/true);
      log.SwitchThread(thread);
      for (Handle store = 1; store <= kStores; ++store) {
        log.LogStore(store, 0, 0, /*is_element=*/false);
        if (store % kStoresPerTurn != 0) continue;
        const std::scoped_lock lock(mutex);
        log.Log(EventKind::kUse, 0, {++turns});
        log.Publish();
      }
      log.Close();
      --running;
    });
  }
  while (running != 0) {
    queue.Halt(/*is_last=*/false);
    Must(TraceReader::Open(file.path()));
  }
  threads.clear();
  queue.Halt(/*is_last=*/true);
  ASSERT_TRUE(queue.output.Finish());

  std::array<Handle, kThreads> stores{};
  Handle turn = 0;
  uint64_t out_of_order = 0;
  Must(Must(TraceReader::Open(file.path()))->ForEachBatch([&](const EventBatch& batch) {
    for (const Event& event : batch) {
      out_of_order +=
          event.objects[0] != ++(event.kind == EventKind::kUse ? turn : stores[event.thread]);
    }
    return absl::OkStatus();
  }));
  EXPECT_EQ(out_of_order, 0);
  EXPECT_EQ(turn, kThreads * kStores / kStoresPerTurn);
  for (const Handle count : stores) EXPECT_EQ(count, kStores);
}

TEST(ParallelReaderTest, ServesSeveralThreadsAndStopsAnywhere) {
  constexpr Handle kEvents = 50'000;
  ScratchTrace scratch({}, {.chunk_events = 100});
  for (Handle object = 1; object <= kEvents; ++object) scratch->Release(object);
  const TraceReader& trace = scratch.Finish();
  std::vector<std::jthread> readers;
  for (const Handle last : {Handle{1}, Handle{250}, kEvents / 2, kEvents}) {
    readers.emplace_back([&trace, last] {
      Handle next = 1;
      const absl::Status status = trace.ForEachBatch([&](const EventBatch& batch) {
        for (const Handle object : batch.objects) EXPECT_EQ(object, next++);
        return next > last ? absl::CancelledError() : absl::OkStatus();
      });
      EXPECT_TRUE(absl::IsCancelled(status));
    });
  }
}

std::unique_ptr<TraceReader> Imported(const std::string& text, const ScratchFile& output) {
  const ScratchFile input;
  input.Save(text);
  Must(Import({&input.path(), 1}, output.path(), {.strict = true}));
  return Must(TraceReader::Open(output.path()));
}

std::string Repeated(const std::string& text, size_t times) {
  std::string all;
  for (size_t i = 0; i < times; ++i) all += text;
  return all;
}

TEST(ImportTest, TextTraceIsReadWhileItIsWritten) {
  const ScratchFile output;
  EXPECT_EQ(Imported(Repeated("M 1 0 1\nE 1 0 1\n", 400'000), output)->event_count(), 800'000);
}

TEST(ImportTest, JfrChunksAreReadWhileEarlierOnesAreWritten) {
  const ScratchFile output;
  std::ifstream file(std::filesystem::path(__FILE__).parent_path() / "../golden/inputs/jfr.jfr");
  const std::string chunk(std::istreambuf_iterator<char>(file), {});
  EXPECT_GT(Imported(Repeated(chunk, 50), output)->chunks(ChunkKind::kTelemetry).size(), 0);
}

}  // namespace
}  // namespace qtrtrace::agent
