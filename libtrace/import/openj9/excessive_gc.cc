#include "libtrace/import/openj9/excessive_gc.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

namespace qtrtrace::import {
namespace {

constexpr std::string_view kExcessiveGcMarker = "excessiveGC:";

// The number in ` key="number"`; `key` includes the equals sign and the opening quote.
template <typename Number>
std::optional<Number> QuotedNumber(std::string_view record, std::string_view key) {
  const size_t at = record.find(key);
  if (at == std::string_view::npos) return std::nullopt;
  Number value = 0;
  const auto [end, error] = std::from_chars(&record[at] + key.size(), record.end(), value);
  if (error != std::errc() || end == record.end() || *end != '"') return std::nullopt;
  return value;
}

std::optional<double> QuotedDecimal(std::string_view record, std::string_view key) {
  const std::optional<double> value = QuotedNumber<double>(record, key);
  return value && std::isfinite(*value) && *value >= 0 ? value : std::nullopt;
}

// Empty for the huge time that a step back of the clock produces.
telemetry::Count NanosOfMillis(double millis) {
  if (millis >= 1e12) return std::nullopt;
  return std::llround(millis * 1e6);
}

}  // namespace

bool ExcessiveGcReader::Read(std::string_view line) {
  bool readable = true;
  for (size_t at = line.find(kExcessiveGcMarker); at != std::string_view::npos;) {
    const size_t begin = at + kExcessiveGcMarker.size();
    at = line.find(kExcessiveGcMarker, begin);
    readable &= ReadRecord(line.substr(0, at).substr(begin));
  }
  return readable;
}

bool ExcessiveGcReader::ReadRecord(std::string_view record) {
  const auto gc_id = QuotedNumber<uint64_t>(record, "gcid=\"");
  const auto in_gc = QuotedDecimal(record, "intimems=\"");
  const auto outside_gc = QuotedDecimal(record, "outtimems=\"");
  const auto percent = QuotedDecimal(record, " percent=\"");
  const auto average = QuotedDecimal(record, "averagepercent=\"");
  const auto reclaimed = QuotedDecimal(record, "percentreclaimed=\"");
  const auto minimum = QuotedDecimal(record, "minimum=\"");
  const auto free_delta = QuotedNumber<uint64_t>(record, "freedelta=\"");
  const bool is_activity = in_gc && outside_gc && percent && average;
  const bool is_raised = reclaimed && minimum;
  if (!gc_id || !(is_activity || is_raised || (reclaimed && free_delta))) return false;

  std::vector<telemetry::Collection>& collections = log_.added().collections;
  if (collections.empty() || collections.back().gc_id != *gc_id ||
      (is_activity && collections.back().verdict.percent)) {
    collections.push_back({.gc_id = *gc_id, .finished = true});
  }
  telemetry::Collection& collection = collections.back();
  telemetry::ExcessiveGcVerdict& verdict = collection.verdict;
  if (is_activity) {
    verdict.nanos_in_gc = NanosOfMillis(*in_gc);
    verdict.nanos_outside_gc = NanosOfMillis(*outside_gc);
    verdict.percent = percent;
    verdict.average_percent = average;
    return true;
  }
  collection.is_global = true;
  verdict.percent_reclaimed = reclaimed;
  if (is_raised) {
    verdict.minimum_percent = minimum;
    verdict.raised = true;
    return true;
  }
  verdict.bytes_reclaimed = free_delta;
  collection.capacity = QuotedNumber<uint64_t>(record, "currentsize=\"");
  collection.max_capacity = QuotedNumber<uint64_t>(record, "maxiumumsize=\"");  // Sic.
  if (!collection.max_capacity) {
    collection.max_capacity = QuotedNumber<uint64_t>(record, "maximumsize=\"");
  }
  return true;
}

}  // namespace qtrtrace::import
