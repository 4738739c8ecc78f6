// What `check` has to say about each figure.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "replay/analysis/check/baseline.h"

namespace qtrtrace {

enum class Verdict : uint8_t { kWorse, kLeak, kIncomplete, kNew, kGone, kBetter, kOk };

std::string_view NameOfVerdict(Verdict verdict);

struct GrownLine {
  std::string line;
  double bytes = 0;
};

struct CheckFinding {
  std::optional<std::string> span;  // None for the whole run.
  Verdict verdict = Verdict::kOk;
  bool fails = false;
  std::optional<Measure> measure;
  std::optional<double> baseline;
  std::optional<double> actual;
  std::optional<double> limit;
  std::vector<GrownLine> lines;  // The worst first.
  std::string subject;           // The holder of a leak, or the trace that is not complete.

  std::string_view SpanName() const { return span ? *span : std::string_view("(total)"); }
  // `App.quote:23 (+450.0 KiB), App.quote:24 (+20.0 KiB)`
  std::string ListLines() const;
  // All of it in a sentence.
  std::string Sentence() const;
};

// A finding for each figure of the spans and then of the total, and for each span that is new or
// has gone. Those fail only if `strict`.
std::vector<CheckFinding> CompareWithBaseline(const Baseline& baseline, const Footprints& actual,
                                              bool strict);

}  // namespace qtrtrace
