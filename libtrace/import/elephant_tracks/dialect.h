#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "libtrace/import/elephant_tracks/record.h"
#include "qtrtrace/import_options.h"

namespace qtrtrace::import::et {

// What the start of a text trace shows about the whole.
struct Layout {
  // Whether the record has the fields that its letter needs.
  bool Fits(const Record& record) const;

  TextDialect dialect = TextDialect::kEt1;
  bool dense_ids = true;      // Otherwise they are identity hashes.
  bool aligned_sizes = true;  // To 8 bytes.
  bool earliest_et1 = false;  // Which kept its deaths in another file.
  uint64_t null_id = 0;       // QTR-tool gives null an id, which also holds the statics.
};

inline bool Layout::Fits(const Record& record) const {
  const int count = record.count;
  if (dialect != TextDialect::kEt1) {
    if (record.letter == 'A' && count == 7) return (record.texts & ~(1U << 6)) == 0;
    const char letter = record.letter;
    return record.texts == 0 && count == (letter == 'E'                                     ? 2
                                          : letter == 'M' || letter == 'W' || letter == 'D' ? 3
                                          : letter == 'U'                                   ? 4
                                          : letter == 'N' || letter == 'A'                  ? 6
                                                                                            : -1);
  }
  if (IsAllocation(record.letter)) return record.texts == 1U << 2 && count >= 4 && count <= 6;
  if (record.texts != 0) return false;
  switch (record.letter) {
    case 'M':
      return count == 3;
    case 'E':
      return count == 3 || count == 4;
    case 'X':
    case 'T':
    case 'H':
      return count == 4;
    case 'U':
      return count >= 3 && count <= 5;
    case 'R':
      return count == 2;
    case 'D':
      return count == 1 || count == 2;
    case 'C':
      return count == 5;
    default:
      return false;
  }
}

// Empty if the text is no such trace. A dialect that is given is not questioned.
std::optional<Layout> DetectLayout(std::string_view start, std::optional<TextDialect> dialect);

std::string_view NameOf(TextDialect dialect);

}  // namespace qtrtrace::import::et
