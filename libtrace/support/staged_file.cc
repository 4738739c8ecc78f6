#include "qtrtrace/staged_file.h"

#include <cerrno>
#include <cstdio>
#include <random>
#include <system_error>

#include "absl/strings/str_cat.h"
#include "libtrace/platform/paths.h"

namespace qtrtrace {

namespace fs = std::filesystem;

absl::StatusOr<StagedFile> StagedFile::Create(const fs::path& destination, bool overwrite) {
  const auto unwritable = [&](int error) {
    return absl::FailedPreconditionError(absl::StrCat("cannot create ", destination.string(), ": ",
                                                      std::generic_category().message(error),
                                                      "; choose another path"));
  };
  std::error_code error;
  const fs::file_status existing = fs::status(destination, error);
  if (fs::is_directory(existing)) return unwritable(EISDIR);
  if (fs::is_other(existing)) return StagedFile(destination, {});
  if (fs::exists(existing) && !overwrite) {
    return absl::AlreadyExistsError(
        absl::StrCat(destination.string(), " exists; choose another name or add --force"));
  }
  // A symbolic link stays, and its target is written, even if that does not exist yet.
  if (error == std::errc::too_many_symbolic_link_levels) return unwritable(ELOOP);
  fs::path target = destination;
  while (fs::is_symlink(target, error))
    target = target.parent_path() / fs::read_symlink(target, error);
  if (target.empty()) return unwritable(ENOENT);
  fs::path staged = absl::StrCat(target.string(), ".", absl::Hex(std::random_device()()), ".part");
  RemoveOnSignal(staged);
  if (const std::error_code failure = MakeEmptyFile(staged)) {
    KeepOnSignal(staged);
    return unwritable(failure.value());
  }
  return StagedFile(target, std::move(staged));
}

StagedFile::~StagedFile() {
  if (staged_.empty()) return;
  std::remove(staged_.c_str());
  KeepOnSignal(staged_);
}

absl::Status StagedFile::Commit() {
  std::error_code error;
  if (!staged_.empty()) fs::rename(staged_, destination_, error);
  if (error) {
    return absl::FailedPreconditionError(
        absl::StrCat("cannot write ", destination_.string(), ": ", error.message()));
  }
  KeepOnSignal(std::exchange(staged_, {}));
  return absl::OkStatus();
}

}  // namespace qtrtrace
