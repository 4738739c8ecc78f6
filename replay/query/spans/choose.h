// Finds the spans or the mark that a user names: NAME, NAME:N counting from 1, or NAME:last. A name
// may have colons of its own, so the whole text is tried first. Errors say what there is.
#pragma once

#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "qtrtrace/span_list.h"

namespace qtrtrace {

// Without a number, all of that name, in the order in which they begin.
absl::StatusOr<std::vector<Span>> ChooseSpans(const SpanList& list, std::string_view text);

// Without a number, the first of that name.
absl::StatusOr<Mark> ChooseMark(const SpanList& list, std::string_view text);

}  // namespace qtrtrace
