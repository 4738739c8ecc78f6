// The spans and marks of a trace.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "qtrtrace/api.h"
#include "qtrtrace/definitions.h"
#include "qtrtrace/progress.h"
#include "qtrtrace/trace_reader.h"

namespace qtrtrace {

// It holds the events with begin <= position < end, of its thread or of all.
struct Span {
  uint64_t begin = 0;  // The position of its kSpanBegin.
  uint64_t end = 0;    // That of its kSpanEnd, or the number of events if it is not finished.
  uint32_t name = 0;   // Index into SpanList::names.
  uint32_t thread = 0;
  bool covers_all_threads = false;
  bool finished = false;

  bool operator==(const Span&) const = default;
};

struct Mark {
  uint64_t position = 0;
  uint32_t name = 0;  // Index into SpanList::names.
  uint32_t thread = 0;

  bool operator==(const Mark&) const = default;
};

struct QTR_API SpanList {
  std::vector<std::string> names;  // Distinct, although labels may share one.
  std::vector<Span> spans;         // In the order in which they begin.
  std::vector<Mark> marks;         // In order.
  uint64_t unfinished = 0;         // Of `spans`.
  uint64_t ends_without_begin = 0;

  // kNoIndex if no label has the name.
  uint32_t FindName(std::string_view name) const;
  // Sentences on the spans that the trace holds only a part of.
  std::vector<std::string> Notes() const;
};

// Reads the events once, or not at all if the trace defines no label.
QTR_API absl::StatusOr<SpanList> ListSpans(const TraceReader& trace, const Progress& progress = {});

}  // namespace qtrtrace
