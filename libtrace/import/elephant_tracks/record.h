// One line of an Elephant Tracks or QTR-tool trace, before its dialect gives it a meaning.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace qtrtrace::import::et {

inline constexpr int kMaxFields = 7;

struct Record {
  bool IsNumber(int field) const { return (texts >> field & 1) == 0; }

  char letter = 0;        // 0 for a blank line or a comment, and '?' for what is no record.
  int count = 0;          // Of the fields after the letter.
  uint32_t texts = 0;     // A bit for each field that is not a number.
  std::string_view text;  // The last of those.
  std::array<uint64_t, kMaxFields> numbers{};
};

constexpr bool IsAllocation(char letter) {
  return letter == 'N' || letter == 'A' || letter == 'I' || letter == 'P' || letter == 'V';
}

inline constexpr std::array<uint8_t, 256> kDigitValues = [] {
  std::array<uint8_t, 256> values{};
  values.fill(0xFF);
  for (uint8_t i = 0; i < 10; ++i) values['0' + i] = i;
  for (uint8_t i = 0; i < 6; ++i) values['a' + i] = values['A' + i] = 10 + i;
  return values;
}();

inline bool IsBlank(char c) { return c == ' ' || c == '\t' || c == '\r'; }

// Parses the line at `at`, which must end with '\n', and returns the start of the next.
template <unsigned kBase>
[[gnu::always_inline]] inline const char* ParseRecord(const char* at, Record& record) {
  constexpr ptrdiff_t kMaxDigits = kBase == 16 ? 16 : 19;
  const auto skip_line = [&](char letter) {
    record.letter = letter;
    return static_cast<const char*>(rawmemchr(at, '\n')) + 1;
  };
  while (IsBlank(*at)) ++at;
  if (*at == '\n' || *at == '#') return skip_line(0);
  if (!IsBlank(at[1])) return skip_line('?');
  record.letter = *at;
  record.texts = 0;
  int count = 0;
  for (at += 2;; ++at) {
    const char* start = at;
    uint64_t value = 0;
    for (unsigned digit = 0; (digit = kDigitValues[static_cast<uint8_t>(*at)]) < kBase; ++at) {
      value = value * kBase + digit;
    }
    if ((*at != ' ' && *at != '\n') || at == start || at - start > kMaxDigits) [[unlikely]] {
      const bool has_prefix = kBase == 16 && *at == 'x' && at == start + 1 && value == 0;
      if (has_prefix || (at == start && IsBlank(*at))) continue;
      if (at == start && *at == '\n') break;
      if (!IsBlank(*at) || at - start > kMaxDigits) {
        while (!IsBlank(*at) && *at != '\n') ++at;
        record.texts |= 1U << count;
        record.text = {start, at};
      }
    }
    if (count == kMaxFields) return skip_line('?');
    record.numbers[count++] = value;
    if (*at == '\n') break;
  }
  record.count = count;
  return at + 1;
}

}  // namespace qtrtrace::import::et
