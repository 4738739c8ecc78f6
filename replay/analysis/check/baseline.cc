#include "replay/analysis/check/baseline.h"

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <limits>
#include <nlohmann/json.hpp>
#include <stdexcept>

#include "absl/strings/str_cat.h"

namespace qtrtrace {
namespace {

using OrderedJson = nlohmann::ordered_json;

constexpr char kBaselineKey[] = "qtrtrace_baseline";
constexpr int kBaselineVersion = 1;
constexpr std::array<const char*, 3> kPercentKeys = {"bytes_percent", "kept_percent",
                                                     "peak_percent"};
constexpr std::array<const char*, 2> kLinesKeys = {"bytes_by_line", "kept_bytes_by_line"};
constexpr double kLargestFigure = 1e18;

// These throw, as the JSON library does; ParseBaseline catches both.

double ReadFigure(const nlohmann::json& value, const std::string& key) {
  if (value.is_number() && value >= 0 && value <= kLargestFigure) return value;
  throw std::invalid_argument("\"" + key + "\" must be a number, 0 or more");
}

const nlohmann::json::object_t& ReadMembers(const nlohmann::json& value, const std::string& key) {
  if (!value.is_object()) throw std::invalid_argument("\"" + key + "\" must be an object");
  return value.get_ref<const nlohmann::json::object_t&>();
}

// A misspelt tolerance would otherwise be ignored in silence.
void RefuseOtherKeys(const nlohmann::json& object, const std::string& name,
                     std::initializer_list<std::string_view> known) {
  for (const auto& [key, value] : ReadMembers(object, name)) {
    if (std::ranges::count(known, key) == 0) {
      throw std::invalid_argument("unknown key \"" + key + "\" in \"" + name + "\"");
    }
  }
}

Tolerance ReadTolerance(const nlohmann::json& owner) {
  Tolerance tolerance;
  if (!owner.contains("tolerance")) return tolerance;
  const nlohmann::json& json = owner.at("tolerance");
  RefuseOtherKeys(json, "tolerance",
                  {kPercentKeys[0], kPercentKeys[1], kPercentKeys[2], "slack_bytes"});
  for (const Measure measure : kMeasures) {
    const char* key = kPercentKeys[measure];
    if (!json.contains(key)) continue;
    tolerance.percent[measure] = json.at(key).is_null() ? std::numeric_limits<double>::infinity()
                                                        : ReadFigure(json.at(key), key);
  }
  if (json.contains("slack_bytes")) {
    tolerance.slack_bytes = ReadFigure(json.at("slack_bytes"), "slack_bytes");
  }
  return tolerance;
}

Footprint ReadFootprint(const nlohmann::json& json, const std::string& name) {
  RefuseOtherKeys(json, name,
                  {"count", "tolerance", kMeasureNames[0], kMeasureNames[1], kMeasureNames[2],
                   kLinesKeys[0], kLinesKeys[1]});
  Footprint footprint;
  footprint.count = std::max(1.0, ReadFigure(json.value("count", nlohmann::json(1)), "count"));
  for (const Measure measure : kMeasures) {
    footprint.bytes[measure] = ReadFigure(json.at(kMeasureNames[measure]), kMeasureNames[measure]);
    if (measure == kPeakBytes || !json.contains(kLinesKeys[measure])) continue;
    const char* key = kLinesKeys[measure];
    for (const auto& [line, bytes] : ReadMembers(json.at(key), key)) {
      footprint.lines[measure][line] = ReadFigure(bytes, line);
    }
  }
  return footprint;
}

Baseline ReadBaseline(const nlohmann::json& json) {
  if (!json.is_object() || !json.contains(kBaselineKey)) {
    throw std::invalid_argument(absl::StrCat("it has no \"", kBaselineKey, "\""));
  }
  if (json.at(kBaselineKey) != kBaselineVersion) {
    throw std::invalid_argument("it is of another version of qtrtrace");
  }
  RefuseOtherKeys(json, "the baseline", {kBaselineKey, "tolerance", "no_leaks", "total", "spans"});
  Baseline baseline{.footprints = {ReadFootprint(json.at("total"), "total")},
                    .tolerance = ReadTolerance(json),
                    .total_tolerance = ReadTolerance(json.at("total")),
                    .no_leaks = json.value("no_leaks", false)};
  for (const auto& [name, span] : ReadMembers(json.at("spans"), "spans")) {
    baseline.footprints.spans[name] = ReadFootprint(span, name);
    baseline.span_tolerances[name] = ReadTolerance(span);
  }
  return baseline;
}

OrderedJson FigureAsJson(double value) {
  if (value > kLargestFigure) return nullptr;
  return value == std::floor(value) ? OrderedJson(std::llround(value)) : OrderedJson(value);
}

// Rounds up, so that the same run passes with no tolerance at all.
OrderedJson MeanAsJson(double bytes) { return FigureAsJson(std::ceil(bytes)); }

void AddTolerance(const Tolerance& tolerance, OrderedJson& owner) {
  for (const Measure measure : kMeasures) {
    const std::optional<double>& percent = tolerance.percent[measure];
    if (percent) owner["tolerance"][kPercentKeys[measure]] = FigureAsJson(*percent);
  }
  if (tolerance.slack_bytes) {
    owner["tolerance"]["slack_bytes"] = FigureAsJson(*tolerance.slack_bytes);
  }
}

OrderedJson FootprintAsJson(const Footprint& footprint, const Tolerance& own,
                            const Tolerance& in_force) {
  OrderedJson json;
  AddTolerance(own, json);
  if (footprint.count != 1) json["count"] = footprint.count;
  for (const Measure measure : kMeasures) {
    json[kMeasureNames[measure]] = MeanAsJson(footprint.bytes[measure]);
  }
  for (const Measure measure : {kAllocatedBytes, kKeptBytes}) {
    for (const auto& [line, bytes] : footprint.lines[measure]) {
      if (bytes < in_force.LeastOfLine(footprint, measure)) continue;
      json[kLinesKeys[measure]][line] = MeanAsJson(bytes);
    }
  }
  return json;
}

}  // namespace

Tolerance Tolerance::Or(const Tolerance& fallback) const {
  Tolerance merged = *this;
  for (const Measure measure : kMeasures) {
    if (!percent[measure]) merged.percent[measure] = fallback.percent[measure];
  }
  if (!slack_bytes) merged.slack_bytes = fallback.slack_bytes;
  return merged;
}

double Tolerance::Allowance(const Footprint& baseline, Measure measure) const {
  const double share = percent[measure].value_or(0) / 100;
  if (std::isinf(share)) return share;
  const uint64_t sharers = measure == kPeakBytes ? 1 : baseline.count;
  return std::max(baseline.bytes[measure] * share, slack_bytes.value_or(0) / sharers);
}

double Tolerance::LeastOfLine(const Footprint& baseline, Measure measure) const {
  // The second term keeps a baseline to 200 lines a figure, however tight its tolerance.
  return std::max(Allowance(baseline, measure) / 2, baseline.bytes[measure] / 200);
}

Tolerance Baseline::ToleranceOfTotal() const {
  return total_tolerance.Or(tolerance).Or(kDefaultTolerance);
}

Tolerance Baseline::ToleranceOf(const std::string& span) const {
  const auto own = span_tolerances.find(span);
  return (own == span_tolerances.end() ? tolerance : own->second.Or(tolerance))
      .Or(kDefaultTolerance);
}

std::string AsInBaseline(const std::string& text) {
  return nlohmann::json::parse(
      nlohmann::json(text).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

absl::StatusOr<Baseline> ParseBaseline(std::string_view text) {
  try {
    return ReadBaseline(nlohmann::json::parse(text));
  } catch (const nlohmann::json::exception& error) {
    const std::string what = error.what();  // It begins with a code in brackets.
    return absl::DataLossError(what.substr(what.find(' ') + 1));
  } catch (const std::invalid_argument& error) {
    return absl::DataLossError(error.what());
  }
}

void WriteBaseline(const Baseline& baseline, std::ostream& out) {
  OrderedJson json = {{kBaselineKey, kBaselineVersion}};
  AddTolerance(baseline.tolerance.Or(kDefaultTolerance), json);
  json["no_leaks"] = baseline.no_leaks;
  json["total"] = FootprintAsJson(baseline.footprints.total, baseline.total_tolerance,
                                  baseline.ToleranceOfTotal());
  OrderedJson::object_t spans;
  for (const auto& [name, footprint] : baseline.footprints.spans) {
    const auto own = baseline.span_tolerances.find(name);
    // The names are distinct, and a lookup in an ordered object is linear.
    spans.emplace_back(
        name, FootprintAsJson(footprint,
                              own == baseline.span_tolerances.end() ? Tolerance() : own->second,
                              baseline.ToleranceOf(name)));
  }
  json["spans"] = std::move(spans);
  out << json.dump(2) << '\n';
}

}  // namespace qtrtrace
