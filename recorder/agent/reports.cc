#include "recorder/agent/reports.h"

#include "libtrace/platform/process.h"

namespace qtrtrace::agent {

void ReportPaused(const Options& options) { AppendLine(options.status_file, "paused"); }

void ReportTrace(const Options& options, const std::string& path, const std::string& program) {
  AppendLine(options.status_file, "trace " + path + "\nof " + program + ", process " +
                                      std::to_string(CurrentProcessId()));
}

void ReportMatch(const Options& options, const std::string& glob) {
  AppendLine(options.status_file, "matched " + glob);
}

void ReportEnded(const Options& options, const std::string& path) {
  AppendLine(options.status_file, "ended " + path);
}

void Report(std::string_view message) {
  WriteLine(Stream::kError, "qtr-record: " + std::string(message));
}

void ReportError(const Options& options, std::string_view message) {
  Report(message);
  AppendLine(options.status_file, "error " + std::string(message));
}

}  // namespace qtrtrace::agent
