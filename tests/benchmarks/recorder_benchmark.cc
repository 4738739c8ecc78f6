// The recorder's own work outside the JVM: rewriting classes, and turning records into columns.

#include <benchmark/benchmark.h>

#include <filesystem>
#include <fstream>
#include <random>
#include <sstream>
#include <string>
#include <vector>

#include "recorder/instrument/class_rewriter.h"
#include "recorder/log/column_builder.h"
#include "recorder/probes/shared_memory.h"

namespace qtrtrace {
namespace {

// The classes under $QTRTRACE_CLASSES, such as an unpacked jar.
std::vector<std::string> ReadClasses() {
  std::vector<std::string> classes;
  const char* folder = std::getenv("QTRTRACE_CLASSES");
  if (folder == nullptr) return classes;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(folder)) {
    if (entry.path().extension() != ".class") continue;
    classes.push_back((std::ostringstream() << std::ifstream(entry.path()).rdbuf()).str());
  }
  return classes;
}

void RewriteClasses(benchmark::State& state) {
  const std::vector<std::string> classes = ReadClasses();
  if (classes.empty()) return state.SkipWithError("set QTRTRACE_CLASSES to a folder of classes");
  int64_t bytes = 0;
  for ([[maybe_unused]] auto iteration : state) {
    instrument::Catalog catalog;
    instrument::ClassIndex index;
    const instrument::ClassRewriter rewriter({static_cast<Detail>(state.range(0))}, catalog, index);
    for (const std::string& each : classes) {
      benchmark::DoNotOptimize(rewriter.Rewrite({each}, [](const auto&) {}));
      bytes += std::ssize(each);
    }
  }
  state.SetBytesProcessed(bytes);
}
BENCHMARK(RewriteClasses)->ArgName("detail")->DenseRange(0, 2)->Unit(benchmark::kMillisecond);

// Four records in five are releases of recent objects, as in real programs.
void BuildColumns(benchmark::State& state) {
  constexpr int kRecords = 1 << 20;
  std::minstd_rand random(1);
  std::vector<uint32_t> words;
  Handle newest = agent::kFirstProbeHandle;
  for (int i = 0; i < kRecords; ++i) {
    if (i % 10 == 0) {
      words.insert(words.end(), {++newest, agent::RecordOp(EventKind::kBirth)});
    } else if (i % 10 == 1) {
      words.insert(words.end(), {newest, newest - 1, agent::RecordOp(EventKind::kFieldStore)});
    } else {
      words.push_back(newest - random() % 16);
    }
  }
  const agent::Segment segment = {.words = words};
  agent::ColumnBuilder builder(/*has_stacks=*/false);
  for ([[maybe_unused]] auto iteration : state)
    benchmark::DoNotOptimize(builder.Build({&segment, 1}));
  state.SetItemsProcessed(state.iterations() * kRecords);
}
BENCHMARK(BuildColumns);

}  // namespace
}  // namespace qtrtrace

BENCHMARK_MAIN();
