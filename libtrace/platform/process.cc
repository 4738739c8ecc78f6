#include "libtrace/platform/process.h"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include <system_error>
#include <utility>

#include "absl/strings/str_split.h"

namespace qtrtrace {
namespace {

void WriteLineTo(int descriptor, std::string_view line) {
  const std::string text = std::string(line) + "\n";
  [[maybe_unused]] const ssize_t written = write(descriptor, text.data(), text.size());
}

}  // namespace

ProcessId CurrentProcessId() { return getpid(); }

Environment CurrentEnvironment() {
  Environment environment;
  for (char** entry = environ; *entry != nullptr; ++entry) {
    environment.insert(
        std::pair<std::string, std::string>(absl::StrSplit(*entry, absl::MaxSplits('=', 1))));
  }
  return environment;
}

std::filesystem::path CurrentExecutable() {
  std::error_code ignored;
  return std::filesystem::read_symlink("/proc/self/exe", ignored);
}

bool IsTerminal(Stream stream) { return isatty(static_cast<int>(stream)) != 0; }

size_t TerminalColumns(Stream stream) {
  winsize size = {};
  return ioctl(static_cast<int>(stream), TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

bool CanSeek(Stream stream) { return lseek(static_cast<int>(stream), 0, SEEK_CUR) >= 0; }

void WriteLine(Stream stream, std::string_view line) {
  WriteLineTo(static_cast<int>(stream), line);
}

void AppendLine(const std::filesystem::path& existing_file, std::string_view line) {
  const int descriptor = open(existing_file.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC);
  if (descriptor < 0) return;
  WriteLineTo(descriptor, line);
  close(descriptor);
}

}  // namespace qtrtrace
