#include "replay/analysis/check/findings.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <map>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "qtrtrace/table_writers.h"

namespace qtrtrace {
namespace {

constexpr size_t kGrownLinesNamed = 5;

std::string SpellBytes(std::optional<double> bytes) {
  return FormatCell(bytes.value_or(0), Unit::kBytes);
}

// The lines of one method, before and now.
struct MethodLines {
  BytesByLine before;
  BytesByLine now;

  // An edit moves the lines below it, so a line with the bytes that another had is taken for it.
  void ForgetUnchanged(double noise) {
    for (const bool must_be_in_place : {true, false}) {
      std::erase_if(now, [&](const auto& line) {
        const auto distance = [&](const auto& old) { return std::abs(old.second - line.second); };
        const auto old = must_be_in_place ? before.find(line.first)
                                          : std::ranges::min_element(before, {}, distance);
        if (old == before.end() || distance(*old) > noise) return false;
        before.erase(old);
        return true;
      });
    }
  }

  void AddGrown(double least, std::vector<GrownLine>& grown) {
    double growth = 0;
    for (const auto& [line, bytes] : now) growth += bytes;
    for (const auto& [line, bytes] : before) growth -= bytes;
    ForgetUnchanged(least / 8);
    for (const auto& [line, bytes] : now) {
      const auto old = before.find(line);
      const double more = std::min(growth, bytes - (old == before.end() ? 0 : old->second));
      if (more > 0 && more >= least) grown.push_back({line, more});
    }
  }
};

std::vector<GrownLine> FindGrownLines(const BytesByLine& before, const BytesByLine& now,
                                      double least) {
  const auto method_of = [](const std::string& line) {
    return line.substr(0, line.find_last_of(":@"));
  };
  std::map<std::string, MethodLines> methods;
  for (const auto& line : before) methods[method_of(line.first)].before.insert(line);
  for (const auto& line : now) {
    // The baseline lacks smaller lines, so they would all seem new.
    if (line.second >= least || before.contains(line.first)) {
      methods[method_of(line.first)].now.insert(line);
    }
  }
  std::vector<GrownLine> grown;
  for (auto& [method, lines] : methods) lines.AddGrown(least, grown);
  std::ranges::stable_sort(grown, std::greater(), &GrownLine::bytes);
  grown.resize(std::min(grown.size(), kGrownLinesNamed));
  return grown;
}

void CompareFootprints(const std::optional<std::string>& span, const Footprint& before,
                       const Footprint& now, const Tolerance& tolerance,
                       std::vector<CheckFinding>& findings) {
  for (const Measure measure : kMeasures) {
    const double allowance = tolerance.Allowance(before, measure);
    const double change = now.bytes[measure] - before.bytes[measure];
    CheckFinding finding{.span = span,
                         .measure = measure,
                         .baseline = before.bytes[measure],
                         .actual = now.bytes[measure]};
    if (!std::isinf(allowance)) finding.limit = before.bytes[measure] + allowance;
    // A baseline's means are rounded up.
    if (change < -std::max(allowance, 1.0)) finding.verdict = Verdict::kBetter;
    if (change > allowance) {
      finding.verdict = Verdict::kWorse;
      finding.fails = true;
      // What raised a peak may have been kept, and if not was probably allocated in addition.
      for (const Measure source : {kKeptBytes, kAllocatedBytes}) {
        if (!finding.lines.empty() || (measure != source && measure != kPeakBytes)) continue;
        finding.lines = FindGrownLines(before.lines[source], now.lines[source],
                                       tolerance.LeastOfLine(before, source));
      }
    }
    findings.push_back(std::move(finding));
  }
}

}  // namespace

std::string_view NameOfVerdict(Verdict verdict) {
  constexpr std::array kNames = {"worse", "leak", "incomplete", "new", "gone", "better", "ok"};
  return kNames.at(static_cast<size_t>(verdict));
}

std::string CheckFinding::ListLines() const {
  return absl::StrJoin(lines, ", ", [](std::string* out, const GrownLine& grown) {
    absl::StrAppend(out, grown.line, " (+", SpellBytes(grown.bytes), ")");
  });
}

std::string CheckFinding::Sentence() const {
  const std::string who = span.value_or("The run");
  const std::string from = lines.empty() ? "" : " From " + ListLines() + ".";
  switch (verdict) {
    case Verdict::kLeak:
      return absl::StrCat(subject, " leaks: it grew by ", SpellBytes(actual), ".", from);
    case Verdict::kIncomplete:
      return subject + " is not complete, so its figures are only lower bounds.";
    case Verdict::kNew:
      return who + " is new: the baseline has no such span.";
    case Verdict::kGone:
      return who + " has gone: only the baseline has that span.";
    default:
      break;
  }
  constexpr std::array kVerbs = {" allocates ", " keeps ", " peaks at "};
  return absl::StrCat(who, kVerbs.at(measure.value_or(kAllocatedBytes)), SpellBytes(actual),
                      "; the baseline is ", SpellBytes(baseline),
                      limit ? " and the limit " + SpellBytes(limit) : "", ".", from);
}

std::vector<CheckFinding> CompareWithBaseline(const Baseline& baseline, const Footprints& actual,
                                              bool strict) {
  std::vector<CheckFinding> findings;
  for (const auto& [name, now] : actual.spans) {
    const auto before = baseline.footprints.spans.find(name);
    if (before != baseline.footprints.spans.end()) {
      CompareFootprints(name, before->second, now, baseline.ToleranceOf(name), findings);
    } else {
      findings.push_back(
          {name, Verdict::kNew, strict, kAllocatedBytes, {}, now.bytes[kAllocatedBytes]});
    }
  }
  for (const auto& [name, before] : baseline.footprints.spans) {
    if (actual.spans.contains(name)) continue;
    findings.push_back(
        {name, Verdict::kGone, strict, kAllocatedBytes, before.bytes[kAllocatedBytes]});
  }
  CompareFootprints(std::nullopt, baseline.footprints.total, actual.total,
                    baseline.ToleranceOfTotal(), findings);
  return findings;
}

}  // namespace qtrtrace
