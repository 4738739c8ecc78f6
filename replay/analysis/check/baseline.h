// What `check` measures, and the file that keeps it.
#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <optional>
#include <ostream>
#include <string>
#include <string_view>

#include "absl/status/statusor.h"

namespace qtrtrace {

enum Measure : uint8_t { kAllocatedBytes, kKeptBytes, kPeakBytes };
inline constexpr std::array kMeasures = {kAllocatedBytes, kKeptBytes, kPeakBytes};
inline constexpr std::array<const char*, 3> kMeasureNames = {"bytes", "kept_bytes", "peak_bytes"};

using BytesByLine = std::map<std::string, double>;

// Of the spans of one name, or of the whole run. Bytes allocated and kept are means over the
// spans, and the peak is the highest.
struct Footprint {
  uint64_t count = 0;
  std::array<double, 3> bytes{};     // By Measure.
  std::array<BytesByLine, 2> lines;  // Likewise; a peak has none.
};

// By how much a figure may exceed its baseline. What is not set is left to the next in line.
struct Tolerance {
  std::array<std::optional<double>, 3> percent;  // By Measure. Infinite for no limit.
  std::optional<double> slack_bytes;

  Tolerance Or(const Tolerance& fallback) const;
  // The share or the slack, whichever is more. A mean's spans share the slack. All must be set.
  double Allowance(const Footprint& baseline, Measure measure) const;
  // A line whose figure grew by less is not named, so a baseline leaves out smaller ones.
  double LeastOfLine(const Footprint& baseline, Measure measure) const;
};

// Peaks depend on how threads interleave. The slack absorbs a runner's background threads.
inline constexpr Tolerance kDefaultTolerance = {{5, 5, 20}, 64 << 10};

struct Footprints {
  Footprint total;
  std::map<std::string, Footprint> spans;
};

struct Baseline {
  Footprints footprints;
  Tolerance tolerance;
  Tolerance total_tolerance;
  std::map<std::string, Tolerance> span_tolerances;
  bool no_leaks = false;

  Tolerance ToleranceOfTotal() const;
  Tolerance ToleranceOf(const std::string& span) const;
};

// Text as it reads after a round trip through a baseline, which holds only valid UTF-8.
std::string AsInBaseline(const std::string& text);

// The error says what is wrong with the text.
absl::StatusOr<Baseline> ParseBaseline(std::string_view text);
void WriteBaseline(const Baseline& baseline, std::ostream& out);

}  // namespace qtrtrace
