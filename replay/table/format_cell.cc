// One cell as people read it.

#include <cmath>
#include <string>

#include "absl/strings/str_format.h"
#include "qtrtrace/table_writers.h"

namespace qtrtrace {
namespace {

// Spells out what a terminal would obey: ASCII controls, and their C1 forms in UTF-8.
std::string Printable(std::string_view text) {
  std::string out;
  for (size_t i = 0; i < text.size(); ++i) {
    const auto byte = static_cast<uint8_t>(text[i]);
    if (byte == 0xc2 && i + 1 < text.size() && (text[i + 1] & 0xe0) == 0x80) {
      absl::StrAppendFormat(&out, "\\x%02x", static_cast<uint8_t>(text[++i]));
    } else if (byte < 0x20 || byte == 0x7f) {
      absl::StrAppendFormat(&out, "\\x%02x", byte);
    } else {
      out += text[i];
    }
  }
  return out;
}

std::string Grouped(int64_t number) {
  std::string text = std::to_string(number);
  for (auto at = std::ssize(text) - 3; at > (number < 0 ? 1 : 0); at -= 3) text.insert(at, 1, ',');
  return text;
}

std::string Scaled(double value, double step, std::initializer_list<const char*> suffixes) {
  const auto* suffix = suffixes.begin();
  for (; std::abs(value) >= step - 0.05 && suffix + 1 != suffixes.end(); ++suffix) value /= step;
  return absl::StrFormat("%.*f %s", suffix == suffixes.begin() ? 0 : 1, value, *suffix);
}

}  // namespace

std::string FormatCell(const Cell& cell, Unit unit) {
  if (std::holds_alternative<std::monostate>(cell)) return "";
  if (const auto* text = std::get_if<std::string_view>(&cell)) return Printable(*text);
  if (const auto* truth = std::get_if<bool>(&cell)) return *truth ? "yes" : "no";
  const auto* integer = std::get_if<int64_t>(&cell);
  const double value = integer != nullptr ? static_cast<double>(*integer) : std::get<double>(cell);
  if (!std::isfinite(value)) return "";
  switch (unit) {
    case Unit::kBytes:
      return Scaled(value, 1024, {"B", "KiB", "MiB", "GiB", "TiB", "PiB"});
    case Unit::kNanos:
      return Scaled(value, 1000, {"ns", "us", "ms", "s"});
    case Unit::kPercent:
      return absl::StrFormat("%.1f%%", value);
    case Unit::kCount:
      if (integer != nullptr) return Grouped(*integer);
      if (std::abs(value) >= 1000 && std::abs(value) < 1e18) return Grouped(std::llround(value));
      break;
    case Unit::kNone:
      if (integer != nullptr) return std::to_string(*integer);
      break;
  }
  return std::abs(value) >= 1000 ? absl::StrFormat("%.0f", value) : absl::StrFormat("%.4g", value);
}

}  // namespace qtrtrace
