#include "replay/analysis/telemetry/gc_activity.h"

#include <algorithm>
#include <array>
#include <map>
#include <numeric>
#include <utility>

#include "qtrtrace/status_macros.h"
#include "qtrtrace/telemetry_reader.h"

namespace qtrtrace::telemetry {
namespace {

// In the order of Format.
constexpr std::array<std::string_view, 4> kGcSources = {"jfr", "verbosegc", "excessivegc", ""};

// OpenJ9 asks for all of the heap. HotSpot's collectors leave some uncommitted even as they thrash.
constexpr double kExpandedShare = 0.8;

GcSeries SeriesOfRecording(const Definitions& definitions) {
  GcSeries series = {.source = kRecordingSource};
  for (const Pause& pause : definitions.pauses) {
    series.entries.push_back({{.gc_id = series.entries.size(),
                               .finished = true,
                               .is_global = !IsYoungCollector(pause.collector),
                               .is_requested = IsRequestedCause(pause.cause),
                               .start = pause.start_nanos,
                               .duration_nanos = pause.duration_nanos,
                               .pauses = 1,
                               .pause_nanos = pause.duration_nanos,
                               .longest_pause_nanos = pause.duration_nanos,
                               .used_before = pause.used_before,
                               .used_after = pause.used_after,
                               .capacity = pause.capacity},
                              pause.collector,
                              pause.cause});
  }
  return series;
}

// In doubles, as a damaged log may hold any number.
double EndOf(const Collection& collection) {
  const uint64_t length =
      std::max(collection.duration_nanos.value_or(0), collection.pause_nanos.value_or(0));
  return static_cast<double>(collection.start.value_or(0)) + static_cast<double>(length);
}

void AddReclaimed(const Collection& collection, ExcessiveGcVerdict& verdict) {
  if (!collection.used_before || !collection.used_after) return;
  verdict.bytes_reclaimed =
      *collection.used_before - std::min(*collection.used_before, *collection.used_after);
  // The heap may have shrunk since, to less than was reclaimed.
  if (const uint64_t size = collection.capacity.value_or(0); size > 0) {
    verdict.percent_reclaimed = 100.0 * static_cast<double>(*verdict.bytes_reclaimed) /
                                static_cast<double>(std::max(size, *collection.used_before));
  }
}

bool IsOpenJ9(const GcSeries& series) {
  return series.source != "jfr" && series.source != kRecordingSource;
}

// OpenJ9 judges each failed allocation once. HotSpot lists a young collection that could free
// nothing apart from the full one that follows it.
bool IsPrelude(const GcSeries& series, const Collection& collection,
               const ExcessiveGcVerdict& verdict) {
  return !IsOpenJ9(series) && !collection.is_global && verdict.bytes_reclaimed == 0;
}

bool IsExpanded(const GcSeries& series, const Collection& collection) {
  if (!collection.capacity || !collection.max_capacity) return true;
  return static_cast<double>(*collection.capacity) >=
         static_cast<double>(*collection.max_capacity) *
             (series.source == "jfr" ? kExpandedShare : 1);
}

}  // namespace

absl::StatusOr<std::vector<GcSeries>> ReadGcSeries(const TraceReader& trace,
                                                   std::string_view source) {
  QTR_ASSIGN_OR_RETURN(const std::vector<Log> logs, ReadLogs(trace, Part::kCollections));
  // Rotated files continue each other.
  std::map<std::pair<Format, uint64_t>, GcSeries> by_process;
  for (const Log& log : logs) {
    const std::string_view name = kGcSources[static_cast<size_t>(log.source.format)];
    if (log.collections.empty() || (!source.empty() && source != name)) continue;
    GcSeries& series = by_process
                           .try_emplace({log.source.format, log.source.process},
                                        GcSeries{name, log.source.process, log.start})
                           .first->second;
    series.start = std::min(series.start, log.start);
    for (const Collection& collection : log.collections) {
      series.entries.push_back({collection, log.names[collection.name], log.names[collection.cause],
                                log.names[collection.verdict.level]});
    }
  }
  std::vector<GcSeries> all;
  for (auto& [key, series] : by_process) {
    std::ranges::stable_sort(series.entries, {},
                             [](auto& entry) { return entry.collection.start; });
    all.push_back(std::move(series));
  }
  if (source == kRecordingSource || (source.empty() && all.empty())) {
    all.push_back(SeriesOfRecording(trace.definitions()));
  }
  return all;
}

std::vector<ExcessiveGcVerdict> JudgeCollections(const GcSeries& series, ExcessiveGcRule rule) {
  std::vector<size_t> by_end(series.entries.size());
  std::iota(by_end.begin(), by_end.end(), 0);
  std::ranges::stable_sort(by_end, {},
                           [&](size_t i) { return EndOf(series.entries[i].collection); });

  std::vector<ExcessiveGcVerdict> verdicts(by_end.size());
  auto since = static_cast<double>(series.start);  // The end of the last global collection.
  double in_gc = 0;
  float average = 0;  // OpenJ9's precision.
  for (const size_t index : by_end) {
    const Collection& collection = series.entries[index].collection;
    ExcessiveGcVerdict& verdict = verdicts[index] = collection.verdict;
    AddReclaimed(collection, verdict);
    // G1 abandons a concurrent cycle, before any pause, when it falls back on a full collection.
    const bool is_timed = collection.start && collection.pause_nanos &&
                          (IsOpenJ9(series) || *collection.pause_nanos != 0);
    if (is_timed && !collection.is_requested) {
      in_gc += static_cast<double>(*collection.pause_nanos);
      // Without a moment before it, the first collection would seem to take all the time.
      if (!IsPrelude(series, collection, verdict) &&
          (index != by_end.front() || *collection.start > series.start)) {
        const double outside_gc = std::max(EndOf(collection) - since - in_gc, 0.0);
        verdict.nanos_in_gc = static_cast<uint64_t>(std::min(in_gc, 1e18));
        verdict.nanos_outside_gc = static_cast<uint64_t>(std::min(outside_gc, 1e18));
        verdict.percent = in_gc == 0 ? 0 : 100 * in_gc / (in_gc + outside_gc);
        average = 0.95F * average + 0.05F * static_cast<float>(*verdict.percent);
        verdict.average_percent = average;
      }
    }
    if (is_timed && collection.is_global) {
      since = EndOf(collection);
      in_gc = 0;
    }

    const bool by_rule = collection.is_global && IsExpanded(series, collection) &&
                         verdict.average_percent > rule.average_above_percent &&
                         verdict.percent_reclaimed &&
                         *verdict.percent_reclaimed <= rule.reclaimed_at_most_percent;
    // OpenJ9's trace prints every verdict, made from figures that were not rounded.
    const bool vm_decides = rule == ExcessiveGcRule{};
    verdict.raised =
        vm_decides ? verdict.raised || (by_rule && series.source != "excessivegc") : by_rule;
  }
  return verdicts;
}

}  // namespace qtrtrace::telemetry
