#include "libtrace/platform/paths.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <string>

namespace qtrtrace {
namespace {

std::error_code LastError() { return {errno, std::generic_category()}; }

}  // namespace

bool IsReadable(const std::filesystem::path& file) { return access(file.c_str(), R_OK) == 0; }

std::error_code CheckWritableFolder(const std::filesystem::path& folder) {
  return access((folder / ".").c_str(), W_OK | X_OK) == 0 ? std::error_code() : LastError();
}

std::error_code MakeEmptyFile(const std::filesystem::path& path) {
  const int descriptor = open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (descriptor < 0) return LastError();
  close(descriptor);
  return {};
}

absl::StatusOr<std::filesystem::path> MakeUniqueFile(const std::filesystem::path& prefix) {
  std::string name = prefix.string() + "XXXXXX";
  const int descriptor = mkstemp(name.data());
  if (descriptor < 0) return absl::ErrnoToStatus(errno, "cannot create " + name);
  close(descriptor);
  return name;
}

absl::Status MakePrivateFolder(const std::filesystem::path& folder) {
  if (mkdir(folder.c_str(), S_IRWXU) == 0) return absl::OkStatus();
  return absl::ErrnoToStatus(errno, "cannot create " + folder.string());
}

}  // namespace qtrtrace
