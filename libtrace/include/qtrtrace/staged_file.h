#pragma once

#include <filesystem>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "qtrtrace/api.h"

namespace qtrtrace {

// An output that appears whole or not at all. Write to temporary_path(), then call Commit;
// otherwise what was written is removed, also if a signal such as SIGTERM ends the process. A
// device or pipe is written directly, and a symbolic link leads to its target.
class QTR_API StagedFile {
 public:
  // Fails with AlreadyExists if the destination exists and may not be overwritten.
  static absl::StatusOr<StagedFile> Create(const std::filesystem::path& destination,
                                           bool overwrite);

  StagedFile(StagedFile&& other) noexcept
      : destination_(std::move(other.destination_)), staged_(std::exchange(other.staged_, {})) {}
  StagedFile& operator=(StagedFile&&) = delete;
  ~StagedFile();

  // An empty file beside the destination.
  const std::filesystem::path& temporary_path() const {
    return staged_.empty() ? destination_ : staged_;
  }
  absl::Status Commit();

 private:
  StagedFile(std::filesystem::path destination, std::filesystem::path staged)
      : destination_(std::move(destination)), staged_(std::move(staged)) {}

  std::filesystem::path destination_;
  std::filesystem::path staged_;
};

}  // namespace qtrtrace
