#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

#include "libtrace/import/elephant_tracks/record.h"
#include "qtrtrace/import.h"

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

// Empty if the text is no such trace. A dialect that is given is not questioned.
std::optional<Layout> DetectLayout(std::string_view start, std::optional<TextDialect> dialect);

std::string_view NameOf(TextDialect dialect);

}  // namespace qtrtrace::import::et
