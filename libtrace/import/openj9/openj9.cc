#include "libtrace/import/openj9/openj9.h"

#include <algorithm>

#include "libtrace/import/common/xml_scanner.h"
#include "libtrace/import/openj9/excessive_gc.h"
#include "libtrace/import/openj9/verbose_gc.h"
#include "qtrtrace/status_macros.h"

namespace qtrtrace::import {

absl::Status ImportOpenJ9(Input& input, const LogSink& sink, Losses& losses) {
  LogBuilder verbose_log(telemetry::Format::kVerboseGc, sink);
  VerboseGcReader verbose(verbose_log);
  XmlScanner scanner(verbose);
  // Instalments of two logs cannot alternate, so this one waits until the end.
  LogBuilder trace_log(telemetry::Format::kExcessiveGcTrace, sink);
  ExcessiveGcReader trace(trace_log);
  Flaws bad_lines;

  uint64_t line_number = 1;
  for (std::string_view lines = input.NextLines(); !lines.empty(); lines = input.NextLines()) {
    QTR_RETURN_IF_ERROR(scanner.Feed(lines, input.offset() - lines.size()));
    for (; !lines.empty(); ++line_number) {
      if (!trace.Read(TakeLine(lines))) bad_lines.Add(line_number);
    }
  }
  verbose.Finish(losses);
  bad_lines.Report("unreadable excessiveGC lines", "line", losses);

  const bool has_trace = !trace_log.added().collections.empty();
  if (!verbose.recognized() && !has_trace) {
    if (bad_lines.count > 0) return absl::DataLossError(losses.back());
    return absl::NotFoundError("no OpenJ9 output");
  }
  if (verbose.recognized()) {
    scanner.broken_tags().Report("unreadable tags", "byte", losses);
    QTR_RETURN_IF_ERROR(verbose_log.Finish());
  }
  return has_trace ? trace_log.Finish() : absl::OkStatus();
}

}  // namespace qtrtrace::import
