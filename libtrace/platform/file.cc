#include "libtrace/platform/file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <string>
#include <system_error>

#include "absl/strings/str_cat.h"

namespace qtrtrace {
namespace {

absl::Status FileError(const char* action, const std::filesystem::path& path,
                       const char* remedy = "") {
  const int error = errno;
  // InvalidArgument would read as wrong usage.
  const absl::StatusCode code = absl::ErrnoToStatusCode(error);
  return {code == absl::StatusCode::kInvalidArgument ? absl::StatusCode::kFailedPrecondition : code,
          absl::StrCat("cannot ", action, " ", path.string(), ": ",
                       std::generic_category().message(error), remedy)};
}

}  // namespace

int AboveStandardStreams(int descriptor) {
  const int moved =
      descriptor > STDERR_FILENO ? -1 : fcntl(descriptor, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  if (moved < 0) return descriptor;
  close(descriptor);
  return moved;
}

absl::StatusOr<File> File::Open(const std::filesystem::path& path) {
  // Without O_NONBLOCK, a named pipe would hang here instead of being refused.
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (descriptor < 0) return FileError("open", path, "; check the path");
  File file(descriptor, path);
  struct stat status{};
  if (fstat(descriptor, &status) != 0) return FileError("open", path);
  if (!S_ISREG(status.st_mode)) {
    return absl::FailedPreconditionError(
        absl::StrCat(path.string(), " is not a regular file; give the path of a trace"));
  }
  file.size_ = status.st_size;
  return file;
}

absl::StatusOr<File> File::Create(const std::filesystem::path& path, bool overwrite) {
  const int descriptor =
      open(path.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC | (overwrite ? O_TRUNC : O_EXCL), 0666);
  if (descriptor >= 0) return File(AboveStandardStreams(descriptor), path);
  if (errno == EEXIST) {
    return absl::AlreadyExistsError(
        absl::StrCat(path.string(), " exists; choose another name or add --force"));
  }
  return FileError("create", path, "; choose another path");
}

absl::StatusOr<File> File::CreateTemporary() {
  std::error_code error;
  const std::filesystem::path folder = std::filesystem::temp_directory_path(error);
  if (error) return absl::FailedPreconditionError("TMPDIR is no folder; set it to a writable one");
  std::string name = folder / "qtrtrace-XXXXXX";
  const int descriptor = mkostemp(name.data(), O_CLOEXEC);
  if (descriptor < 0) {
    return FileError("create a file in", folder, "; set TMPDIR to a writable folder");
  }
  unlink(name.c_str());
  return File(descriptor, name);
}

File::~File() { Close().IgnoreError(); }

absl::Status File::Read(uint64_t offset, std::span<std::byte> out) const {
  while (!out.empty()) {
    const ssize_t count = pread(descriptor_, out.data(), out.size(), static_cast<off_t>(offset));
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return FileError("read", path_);
    if (count == 0) return absl::DataLossError(absl::StrCat(path_.string(), " ends too early"));
    offset += count;
    out = out.subspan(count);
  }
  return absl::OkStatus();
}

absl::Status File::Append(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t count = write(descriptor_, bytes.data(), bytes.size());
    if (count < 0 && errno == EINTR) continue;
    if (count < 0) return FileError("write", path_);
    size_ += count;
    bytes = bytes.subspan(count);
  }
  return absl::OkStatus();
}

absl::Status File::Close() {
  if (descriptor_ < 0 || close(std::exchange(descriptor_, -1)) == 0) return absl::OkStatus();
  return FileError("write", path_);
}

}  // namespace qtrtrace
