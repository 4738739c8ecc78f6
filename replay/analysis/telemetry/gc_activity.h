// The collections of any trace, and OpenJ9's rule for excessive GC.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "qtrtrace/telemetry.h"
#include "qtrtrace/trace_reader.h"

namespace qtrtrace::telemetry {

inline constexpr std::string_view kRecordingSource = "recording";

// The collections that one source saw of one process, in order of their start.
struct GcSeries {
  struct Entry {
    Collection collection;  // Its names are spelled out here.
    std::string name;
    std::string cause;
    std::string level;
  };

  std::string_view source;  // `recording`, `jfr`, `verbosegc` or `excessivegc`.
  uint64_t process = 0;
  Time start = 0;
  std::vector<Entry> entries;
};

// Without a `source`, those of the imported logs, or the recording's own if the logs have none.
absl::StatusOr<std::vector<GcSeries>> ReadGcSeries(const TraceReader& trace,
                                                   std::string_view source = {});

struct ExcessiveGcRule {
  double average_above_percent = 95;
  double reclaimed_at_most_percent = 3;

  bool operator==(const ExcessiveGcRule&) const = default;
};

// One for each entry; `raised` is the rule's verdict. Figures that OpenJ9 stated are kept.
std::vector<ExcessiveGcVerdict> JudgeCollections(const GcSeries& series, ExcessiveGcRule rule);

}  // namespace qtrtrace::telemetry
