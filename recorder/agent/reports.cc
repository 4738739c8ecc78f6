#include "recorder/agent/reports.h"

#include "libtrace/platform/process.h"

namespace qtrtrace::agent {

void ReportTrace(const Options& options, const std::string& path) {
  AppendLine(options.status_file, "trace " + path);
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
