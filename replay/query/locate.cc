#include "qtrtrace/locate.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <map>
#include <string>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "qtrtrace/status_macros.h"
#include "replay/engine/graph/site_table.h"
#include "replay/query/out_of_memory.h"
#include "replay/query/spans/choose.h"

namespace qtrtrace {
namespace {

enum class Scale : uint8_t { kEvents, kPercent, kNanos, kBytes, kTicks, kCollection };

struct Reading {
  Scale scale;
  double amount;
};

absl::StatusOr<Reading> ParseReading(std::string_view moment) {
  // By what is left of the text without its number.
  static const std::map<std::string, Reading> kUnits = {
      {"#", {Scale::kEvents, 1}},        {"event:#", {Scale::kEvents, 1}},
      {"tick:#", {Scale::kTicks, 1}},    {"gc:#", {Scale::kCollection, 1}},
      {"#%", {Scale::kPercent, 1}},      {"#ns", {Scale::kNanos, 1}},
      {"#us", {Scale::kNanos, 1e3}},     {"#ms", {Scale::kNanos, 1e6}},
      {"#s", {Scale::kNanos, 1e9}},      {"#min", {Scale::kNanos, 60e9}},
      {"#b", {Scale::kBytes, 1}},        {"#kb", {Scale::kBytes, 1e3}},
      {"#mb", {Scale::kBytes, 1e6}},     {"#gb", {Scale::kBytes, 1e9}},
      {"#kib", {Scale::kBytes, 0x1p10}}, {"#mib", {Scale::kBytes, 0x1p20}},
      {"#gib", {Scale::kBytes, 0x1p30}}};
  std::string text = absl::AsciiStrToLower(std::string(moment));
  std::erase_if(text, [](char letter) { return letter == ' ' || letter == ','; });
  const size_t start = text.find(':') + 1;
  double number = -1;
  const char* end = std::from_chars(text.data() + start, text.data() + text.size(), number).ptr;
  const auto unit = kUnits.find(text.substr(0, start) + "#" + end);
  if (unit == kUnits.end() || !(number >= 0)) {
    return absl::InvalidArgumentError(absl::StrCat(
        "'", std::string(moment), "' is no moment; give ", std::string(kMomentSyntax)));
  }
  return Reading{unit->second.scale, std::min(number * unit->second.amount, 0x1p63)};
}

// The first event for which `reached` is true, or the number of events.
template <typename Reached>
absl::StatusOr<uint64_t> FirstEvent(const TraceReader& trace, const Progress& progress,
                                    Reached reached) {
  uint64_t position = trace.event_count();
  const absl::Status status = trace.ForEachBatch([&](const EventBatch& batch) {
    for (const Event& event : batch) {
      if (!reached(event)) continue;
      position = event.position;
      return absl::AbortedError("found");
    }
    return ReportProgress(progress, "Seeking",
                          static_cast<double>(batch.first_event) / (trace.event_count() + 1));
  });
  if (position == trace.event_count()) QTR_RETURN_IF_ERROR(status);
  return position;
}

absl::StatusOr<uint64_t> LocateTime(const TraceReader& trace, uint64_t nanos,
                                    const Progress& progress) {
  WallClock clock;
  QTR_RETURN_IF_ERROR(trace.ForEachBatch([&](const EventBatch& batch) {
    clock.Add(batch);
    return ReportProgress(progress, "Seeking",
                          static_cast<double>(batch.first_event) / (trace.event_count() + 1));
  }));
  clock.Finish();
  if (clock.empty() && trace.event_count() != 0) {
    return absl::FailedPreconditionError(
        "this trace has no wall clock; give another kind of moment");
  }
  return std::min(clock.EventAt(nanos), trace.event_count());
}

absl::StatusOr<uint64_t> LocateOutOfMemory(const TraceReader& trace, const Progress& progress) {
  const OutOfMemoryEvents errors(trace.definitions());
  uint64_t position = trace.event_count();
  if (errors.may_occur()) {
    QTR_ASSIGN_OR_RETURN(position, FirstEvent(trace, progress, [&](const Event& event) {
                           return errors.Includes(event);
                         }));
  }
  if (position != trace.event_count()) return position;
  return absl::OutOfRangeError("this trace has no OutOfMemoryError; try the moment `peak`");
}

}  // namespace

absl::StatusOr<uint64_t> Locate(const TraceReader& trace, std::string_view moment,
                                const Progress& progress, ReplayCache* cache) {
  if (moment == "start") return 0;
  if (moment == "end") return trace.event_count();
  if (moment == "peak") {
    PeakFinder finder;
    QTR_RETURN_IF_ERROR(Replay(trace, finder, {.progress = progress, .cache = cache}).status());
    return finder.peak_event();
  }
  if (moment == "oom") return LocateOutOfMemory(trace, progress);
  if (constexpr std::string_view kMark = "mark:"; moment.starts_with(kMark)) {
    QTR_ASSIGN_OR_RETURN(const SpanList list, ListSpans(trace, progress));
    QTR_ASSIGN_OR_RETURN(const Mark mark, ChooseMark(list, moment.substr(kMark.size())));
    return mark.position;
  }
  QTR_ASSIGN_OR_RETURN(const Reading reading, ParseReading(moment));
  const auto goal = static_cast<uint64_t>(std::ceil(reading.amount));
  uint64_t clock = 0;
  switch (reading.scale) {
    case Scale::kEvents:
      return std::min(goal, trace.event_count());
    case Scale::kPercent:
      return static_cast<uint64_t>(std::min(reading.amount, 100.0) / 100 * trace.event_count());
    case Scale::kNanos:
      return LocateTime(trace, goal, progress);
    case Scale::kTicks:
      if (trace.definitions().run->detail == Detail::kLifetimes) {
        return absl::FailedPreconditionError("this trace has no ticks; record with --detail calls");
      }
      return FirstEvent(trace, progress,
                        [&](const Event& event) { return (clock += IsTick(event.kind)) >= goal; });
    case Scale::kBytes: {
      const SiteTable sites(trace.definitions());
      return FirstEvent(trace, progress, [&](const Event& event) {
        if (IsBirth(event.kind)) {
          clock += sites.AllocatedBy(sites[event.operand], event.numbers[0]);
        }
        return clock >= goal;
      });
    }
    case Scale::kCollection:
      break;
  }
  const size_t count = trace.definitions().pauses.size();
  if (goal >= count) {
    return absl::OutOfRangeError(absl::StrCat("there is no collection ", goal, "; this trace has ",
                                              count, ", counted from 0"));
  }
  return FirstEvent(trace, progress, [&](const Event& event) {
    return event.kind == EventKind::kCollection && event.operand == goal;
  });
}

absl::StatusOr<uint64_t> LocateLateStart(const TraceReader& trace, const Progress& progress) {
  const Definitions& definitions = trace.definitions();
  if (definitions.run->late_by_nanos == 0) return 0;
  uint32_t announcer = kNoIndex;
  return FirstEvent(trace, progress, [&](const Event& event) {
    // The threads that are running already are announced too, each as itself.
    if (event.kind == EventKind::kThreadStart) return false;
    if (!IsBirth(event.kind)) return announcer != kNoIndex && event.thread != announcer;
    announcer = event.thread;
    return definitions.sites[event.operand].origin != Origin::kInitial;
  });
}

std::optional<uint64_t> ParseBytes(std::string_view size) {
  const absl::StatusOr<Reading> reading = ParseReading(size);
  const bool is_plain = size.find_first_not_of("0123456789") == std::string_view::npos;
  if (!reading.ok() || (reading->scale != Scale::kBytes && !is_plain)) return std::nullopt;
  return static_cast<uint64_t>(reading->amount);
}

absl::Status PeakFinder::OnBirths(std::span<const Object> births) {
  for (const Object& object : births) {
    if (window_.Has(object)) sizes_.AddBirth(object.birth.event, object.size);
  }
  return absl::OkStatus();
}

absl::Status PeakFinder::OnDeaths(std::span<const Death> deaths) {
  for (const Death& death : deaths) {
    if (!death.lasts && window_.Has(death.object))
      sizes_.AddDeath(death.at.event, death.object.size);
  }
  return absl::OkStatus();
}

absl::Status PeakFinder::OnWatermark(const Moment& /*moment*/) {
  sizes_.Drain(
      [&](uint64_t event, uint64_t size) {
        live_bytes_ += size;
        if (live_bytes_ <= peak_bytes_) return;
        peak_bytes_ = live_bytes_;
        peak_event_ = event;
      },
      [&](uint64_t /*event*/, uint64_t size) { live_bytes_ -= size; });
  return absl::OkStatus();
}

}  // namespace qtrtrace
