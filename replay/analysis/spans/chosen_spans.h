#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "qtrtrace/command.h"
#include "qtrtrace/span_list.h"

namespace qtrtrace {

struct ChosenSpans {
  std::vector<std::string> names;
  std::vector<Span> spans;
  std::vector<uint64_t> numbers;  // Of each span among all of its name, from 1.
  uint64_t in_trace = 0;
};

// The spans whose names match, of the filter's threads and within its window. A part of a span
// would lower means and percentiles, so it is left out, with a note.
absl::StatusOr<ChosenSpans> ChooseWholeSpans(const CommandContext& context,
                                             std::span<const std::string> globs = {});

}  // namespace qtrtrace
