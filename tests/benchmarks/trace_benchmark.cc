// Encoding, decoding and replay of a recorded trace:
//
//   trace_benchmark run.qtr [--benchmark_filter=Encode]
//
// Rates are by CPU time, except for Read, which is by the wall clock.

#include <benchmark/benchmark.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>
#include <vector>

#include "qtrtrace/replay.h"
#include "qtrtrace/trace_reader.h"
#include "qtrtrace/trace_writer.h"

namespace qtrtrace {
namespace {

void ExitOnError(const absl::Status& status) {
  if (status.ok()) return;
  std::cerr << "trace_benchmark: " << status.message() << '\n';
  std::exit(1);
}

// A few dozen chunks from all over the trace.
std::vector<ChunkInfo> SampleChunks(const TraceReader& trace) {
  const std::span<const ChunkInfo> chunks = trace.chunks(ChunkKind::kEvents);
  std::vector<ChunkInfo> sample;
  for (size_t i = 0; i < chunks.size(); i += chunks.size() / 32 + 1) sample.push_back(chunks[i]);
  return sample;
}

void ReportEvents(benchmark::State& state, uint64_t events) {
  using benchmark::Counter;
  state.SetItemsProcessed(static_cast<int64_t>(events));
  state.counters["per_event"] = Counter(events, Counter::kIsRate | Counter::kInvert);
}

void Encode(benchmark::State& state, const TraceReader* trace) {
  const std::vector<ChunkInfo> chunks = SampleChunks(*trace);
  EventEncoder encoder;
  EventBatch batch;
  uint64_t events = 0;
  uint64_t bytes = 0;
  for ([[maybe_unused]] auto iteration : state) {
    for (const ChunkInfo& chunk : chunks) {
      // As in the recorder, the batch has just been filled.
      state.PauseTiming();
      ExitOnError(trace->ReadEvents(chunk, batch));
      state.ResumeTiming();
      const absl::StatusOr<EncodedChunk> encoded = encoder.Encode(batch.columns());
      ExitOnError(encoded.status());
      events += batch.size();
      bytes += encoded->bytes.size();
    }
  }
  ReportEvents(state, events);
  state.counters["bytes_per_event"] = static_cast<double>(bytes) / std::max<uint64_t>(events, 1);
}

void Decode(benchmark::State& state, const TraceReader* trace) {
  const std::vector<ChunkInfo> chunks = SampleChunks(*trace);
  EventBatch batch;
  uint64_t events = 0;
  for ([[maybe_unused]] auto iteration : state) {
    for (const ChunkInfo& chunk : chunks) {
      ExitOnError(trace->ReadEvents(chunk, batch));
      events += batch.size();
    }
  }
  ReportEvents(state, events);
}

// Every event through the iterator, with decoding on other cores.
void Read(benchmark::State& state, const TraceReader* trace) {
  for ([[maybe_unused]] auto iteration : state) {
    ExitOnError(trace->ForEachBatch([](const EventBatch& batch) {
      uint64_t births = 0;
      for (const Event& event : batch) births += IsBirth(event.kind);
      benchmark::DoNotOptimize(births);
      return absl::OkStatus();
    }));
  }
  ReportEvents(state, state.iterations() * trace->event_count());
}

void ReplayAll(benchmark::State& state, const TraceReader* trace) {
  ReplayObserver nobody;
  for ([[maybe_unused]] auto iteration : state) ExitOnError(Replay(*trace, nobody).status());
  ReportEvents(state, state.iterations() * trace->event_count());
}

int Main(int argc, char** argv) {
  benchmark::Initialize(&argc, argv);
  if (argc != 2) {
    std::cerr << "usage: trace_benchmark TRACE [--benchmark_filter=REGEX]\n";
    return 2;
  }
  const auto trace = TraceReader::Open(argv[1]);
  ExitOnError(trace.status());
  const TraceReader* reader = &**trace;
  const auto add = [&](const char* name, auto function) {
    return benchmark::RegisterBenchmark(name, function, reader)->Unit(benchmark::kMillisecond);
  };
  add("Encode", Encode);
  add("Decode", Decode);
  add("Read", Read)->MeasureProcessCPUTime()->UseRealTime();
  add("Replay", ReplayAll)->MeasureProcessCPUTime();
  benchmark::RunSpecifiedBenchmarks();
  benchmark::Shutdown();
  return 0;
}

}  // namespace
}  // namespace qtrtrace

int main(int argc, char** argv) { return qtrtrace::Main(argc, argv); }
