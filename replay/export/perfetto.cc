#include "replay/export/perfetto.h"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>
#include <string>
#include <utility>
#include <vector>

#include "qtrtrace/status_macros.h"
#include "qtrtrace/telemetry_reader.h"
#include "replay/analysis/jit/compilations.h"
#include "replay/analysis/telemetry/gc_activity.h"
#include "replay/query/output_file.h"

namespace qtrtrace {
namespace {

using telemetry::Count;

constexpr int64_t kLiveBytesPoints = 2000;

class TraceEvents {
 public:
  using Numbers = std::vector<std::pair<const char*, Count>>;

  void AddSlice(std::string track, std::string name, double nanos, double duration,
                Numbers numbers) {
    events_.push_back({std::move(track), std::move(name), nanos, duration, std::move(numbers)});
  }
  void AddBytes(std::string counter, double nanos, Count bytes) {
    if (bytes) events_.push_back({"", std::move(counter), nanos, 0, {{"bytes", bytes}}});
  }
  bool empty() const { return events_.empty(); }

  void Write(std::ostream& out) {
    std::ranges::stable_sort(events_, {}, &Entry::nanos);
    // Perfetto drops what comes before time 0.
    const double origin = std::min(events_.front().nanos, 0.0);
    out << "{\"traceEvents\":[\n"
        << R"({"ph":"M","pid":1,"name":"process_name","args":{"name":"JVM"}})";
    for (const Entry& entry : events_) {
      nlohmann::json event = {
          {"pid", 1}, {"name", entry.name}, {"ts", (entry.nanos - origin) / 1e3}};
      event["ph"] = entry.track.empty() ? "C" : "X";
      if (!entry.track.empty()) {
        event["tid"] = LaneOf(entry, out);
        event["cat"] = entry.track;
        event["dur"] = entry.duration / 1e3;
      }
      for (const auto& [key, number] : entry.numbers) {
        if (number) event["args"][key] = *number;
      }
      Put(event, out);
    }
    out << "\n]}\n";
  }

 private:
  struct Entry {
    std::string track;  // Empty for a counter.
    std::string name;
    double nanos = 0;
    double duration = 0;
    Numbers numbers;
  };
  struct Lane {
    int id = 0;
    double free_from = 0;
  };

  static void Put(const nlohmann::json& event, std::ostream& out) {
    out << ",\n" << event.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  }

  // Slices of one thread must nest, so those that overlap go on further threads of the same name.
  int LaneOf(const Entry& entry, std::ostream& out) {
    std::vector<Lane>& lanes = lanes_[entry.track];
    auto lane =
        std::ranges::find_if(lanes, [&](const Lane& l) { return l.free_from <= entry.nanos; });
    if (lane == lanes.end()) {
      lane = lanes.insert(lane, {++last_lane_});
      Put({{"ph", "M"},
           {"pid", 1},
           {"tid", lane->id},
           {"name", "thread_name"},
           {"args", {{"name", entry.track}}}},
          out);
    }
    lane->free_from = entry.nanos + entry.duration;
    return lane->id;
  }

  std::vector<Entry> events_;
  std::map<std::string, std::vector<Lane>> lanes_;
  int last_lane_ = 1;  // Thread 1 would be the process's main thread.
};

absl::Status AddCollections(const TraceReader& trace, TraceEvents& events) {
  QTR_ASSIGN_OR_RETURN(const auto all, telemetry::ReadGcSeries(trace));
  for (const telemetry::GcSeries& series : all) {
    for (const auto& [gc, name, cause, level] : series.entries) {
      if (!gc.start) continue;
      const auto start = static_cast<double>(*gc.start);
      const auto duration =
          static_cast<double>(std::max(gc.duration_nanos, gc.pause_nanos).value_or(0));
      events.AddSlice("GC",
                      (name.empty() ? "pause" : name) + (cause.empty() ? "" : " (" + cause + ")"),
                      start, duration,
                      {{"gc_id", gc.gc_id},
                       {"pause_nanos", gc.pause_nanos},
                       {"used_before", gc.used_before},
                       {"used_after", gc.used_after}});
      events.AddBytes("heap used", start, gc.used_before);
      events.AddBytes("heap used", start + duration, gc.used_after);
    }
  }
  return absl::OkStatus();
}

absl::Status AddCompilations(const TraceReader& trace, TraceEvents& events) {
  QTR_ASSIGN_OR_RETURN(const auto logs, telemetry::ReadLogs(trace, telemetry::Part::kCompilations));
  for (const telemetry::Compilation& compilation : telemetry::JoinCompilations(logs)) {
    const TraceEvents::Numbers numbers = {{"compile_id", compilation.id.number},
                                          {"level", compilation.Level()}};
    if (const telemetry::CompileTask* task = compilation.task) {
      const auto start = static_cast<double>(task->start);
      events.AddSlice("JIT " + std::string(compilation.Compiler()), compilation.method, start,
                      std::max(static_cast<double>(task->end.value_or(task->start)) - start, 0.0),
                      numbers);
    }
    for (const auto& [log, event] : compilation.events) {
      if (event->kind != telemetry::CodeEventKind::kTrap) continue;
      events.AddSlice("uncommon traps", log->names[event->reason] + " in " + compilation.method,
                      static_cast<double>(event->time), 0, numbers);
    }
  }
  return absl::OkStatus();
}

absl::Status AddLiveBytes(CommandContext& context, TraceEvents& events) {
  const TraceReader& trace = context.trace();
  // Only a recording has a wall clock.
  if (trace.event_count() == 0 || trace.definitions().run->start_unix_nanos == 0) {
    return absl::OkStatus();
  }
  QTR_ASSIGN_OR_RETURN(
      const Table live,
      Query(trace, "timeline", {{"clock", std::string("time")}, {"points", kLiveBytesPoints}},
            context.progress));
  for (size_t row = 0; row < live.rows(); ++row) {
    const auto time = static_cast<double>(live.Get<int64_t>(row, "position").value_or(0));
    events.AddBytes("live", time, live.Get<int64_t>(row, "live_bytes"));
    events.AddBytes("fate unknown", time, live.Get<int64_t>(row, "unknown_bytes"));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ExportPerfetto(CommandContext& context) {
  return WriteOutputFile(context, [&](std::ostream& out) {
    TraceEvents events;
    QTR_RETURN_IF_ERROR(AddCollections(context.trace(), events));
    QTR_RETURN_IF_ERROR(AddCompilations(context.trace(), events));
    QTR_RETURN_IF_ERROR(AddLiveBytes(context, events));
    if (events.empty()) {
      return absl::FailedPreconditionError(
          "this trace has no collections, compilations or wall clock to put on a time line");
    }
    events.Write(out);
    return absl::OkStatus();
  });
}

}  // namespace qtrtrace
