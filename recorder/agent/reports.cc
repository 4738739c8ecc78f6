#include "recorder/agent/reports.h"

#include <fcntl.h>
#include <unistd.h>

namespace qtrtrace::agent {
namespace {

// One write, as several JVMs may share the file. Nothing can be done if it fails.
void WriteLine(int file, const std::string& line) {
  [[maybe_unused]] const ssize_t written = write(file, (line + "\n").data(), line.size() + 1);
}

void ReportStatus(const Options& options, const std::string& line) {
  const int file = open(options.status_file.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  if (file < 0) return;
  WriteLine(file, line);
  close(file);
}

}  // namespace

void ReportTrace(const Options& options, const std::string& path) {
  ReportStatus(options, "trace " + path);
}

void Report(std::string_view message) {
  WriteLine(STDERR_FILENO, "qtr-record: " + std::string(message));
}

void ReportError(const Options& options, std::string_view message) {
  Report(message);
  ReportStatus(options, "error " + std::string(message));
}

}  // namespace qtrtrace::agent
