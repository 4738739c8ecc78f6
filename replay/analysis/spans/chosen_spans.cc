#include "replay/analysis/spans/chosen_spans.h"

#include <utility>

#include "absl/strings/str_cat.h"
#include "qtrtrace/status_macros.h"

namespace qtrtrace {

absl::StatusOr<ChosenSpans> ChooseWholeSpans(const CommandContext& context,
                                             std::span<const std::string> globs) {
  QTR_ASSIGN_OR_RETURN(SpanList list, ListSpans(context.trace(), context.progress));
  std::vector<bool> is_wanted;
  is_wanted.reserve(list.names.size());
  for (const std::string& name : list.names) is_wanted.push_back(MatchesAny(globs, name));

  ChosenSpans chosen{.in_trace = list.spans.size()};
  std::vector<uint64_t> counts(list.names.size());
  const Window& window = context.filter.window();
  const Window::Stretch bounds = window.Bounds();
  uint64_t partly_within = 0;
  list.unfinished = 0;
  for (const Span& span : list.spans) {
    const uint64_t number = ++counts[span.name];
    if (!is_wanted[span.name]) continue;
    if (!span.covers_all_threads && !context.filter.HasThread(span.thread)) continue;
    const bool begins_within = window.HasEvent(span.thread, span.begin);
    const bool ends_within = window.HasEvent(span.thread, span.end - 1);
    if (begins_within && ends_within) {
      chosen.spans.push_back(span);
      chosen.numbers.push_back(number);
      list.unfinished += span.finished ? 0 : 1;
    } else if (begins_within || ends_within ||
               (span.begin < bounds.begin.event && bounds.end.event <= span.end)) {
      ++partly_within;
    }
  }
  // A window of spans has said these.
  if (!context.Has("span")) {
    for (const std::string& note : list.Notes()) context.sink.Note(note);
  }
  if (partly_within != 0) {
    context.sink.Note(
        absl::StrCat("Spans left out because they reach outside the window: ", partly_within, "."));
  }
  chosen.names = std::move(list.names);
  return chosen;
}

}  // namespace qtrtrace
