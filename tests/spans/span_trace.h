// Traces of spans in which byte arrays are made and dropped.
#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "qtrtrace/command.h"
#include "qtrtrace/table_writers.h"
#include "tests/support/scratch_trace.h"

namespace qtrtrace {

class SpanTrace : public ScratchTrace {
 public:
  explicit SpanTrace(uint32_t threads = 1, uint32_t chunk_events = 1 << 16)
      : ScratchTrace({}, {.chunk_events = chunk_events}),
        type_(builder().Define(
            Type{.name = "byte[]", .kind = TypeKind::kPrimitiveArray, .element_size = 1})),
        method_(builder().Define(Method{.class_name = "App", .name = "run"})) {
    for (uint32_t i = 0; i < threads; ++i) builder().Define(Thread{"t" + std::to_string(i)});
  }

  void Begin(const std::string& name, bool all_threads = false) {
    builder().Add(EventKind::kSpanBegin, LabelOf(name, all_threads));
  }
  void End(const std::string& name, bool all_threads = false) {
    builder().Add(EventKind::kSpanEnd, LabelOf(name, all_threads));
  }
  void MarkAs(const std::string& name) { builder().Add(EventKind::kMark, LabelOf(name, false)); }

  // The array lives until Drop. Its size is `bytes`, if that is a multiple of 8.
  Handle Keep(uint32_t bytes, uint32_t line = 1, Origin origin = Origin::kAllocated) {
    const auto [site, is_new] = sites_.try_emplace({line, origin});
    if (is_new) site->second = builder().Define(Site{type_, method_, line, line, origin});
    const Handle array = builder().NewArray(site->second, bytes);
    builder().Root(array);
    return array;
  }
  void Drop(Handle array) { builder().Unroot(array); }
  void Waste(uint32_t bytes, uint32_t line = 1) { Drop(Keep(bytes, line)); }

 private:
  TraceBuilder& builder() { return **this; }
  uint32_t LabelOf(const std::string& name, bool all_threads) {
    const auto [label, is_new] = labels_.try_emplace({name, all_threads});
    if (is_new) label->second = builder().Define(Label{name, all_threads});
    return label->second;
  }

  uint32_t type_;
  uint32_t method_;
  std::map<std::pair<uint32_t, Origin>, uint32_t> sites_;
  std::map<std::pair<std::string, bool>, uint32_t> labels_;
};

// Each row as those of its cells, with spaces between them.
inline std::vector<std::string> RowsOf(const Table& table,
                                       const std::vector<std::string>& columns) {
  std::vector<std::string> rows(table.rows());
  for (size_t row = 0; row < rows.size(); ++row) {
    for (const std::string& column : columns) {
      const Cell cell = table.At(row, column);
      rows[row] += rows[row].empty() ? "" : " ";
      rows[row] += cell == Cell() ? "null" : FormatCell(cell, Unit::kNone);
    }
  }
  return rows;
}

}  // namespace qtrtrace
