// Tables as text.
#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <ostream>
#include <string>

#include "qtrtrace/api.h"
#include "qtrtrace/table.h"

namespace qtrtrace {

enum class TableFormat : uint8_t {
  kText,  // Aligned, with units. Control characters are escaped.
  kCsv,   // RFC 4180 with LF. Text that a spreadsheet would run gets a leading apostrophe.
  kJson,  // An array of row objects, or one object for a single-row table.
};

// How wide a text table may be. To fit, it loses packages and columns, and a note says so.
struct TextWidth {
  size_t columns = 0;       // 0 for no limit.
  bool cuts_names = false;  // Otherwise a long name makes its row too wide.
};

// Streams the table to `out` and its notes, a line each, to `notes`. Both must outlive the sink.
QTR_API std::unique_ptr<TableSink> MakeTableWriter(TableFormat format, std::ostream& out,
                                                   std::ostream& notes, TextWidth width = {});

// A cell as the text table shows it, such as `1.5 MiB`, `12.3 ms` or `1,024`.
QTR_API std::string FormatCell(const Cell& cell, Unit unit);

}  // namespace qtrtrace
