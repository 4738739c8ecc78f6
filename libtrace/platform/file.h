#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string_view>
#include <utility>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace qtrtrace {

// If one of those is closed, a new descriptor gets its number, and with it what the program prints.
// Returns what to use instead.
int AboveStandardStreams(int descriptor);

// An open file without buffering, whose errors name it.
class File {
 public:
  // Only regular files can be read.
  static absl::StatusOr<File> Open(const std::filesystem::path& path);
  static absl::StatusOr<File> Create(const std::filesystem::path& path, bool overwrite);
  // For writing and reading. It has no name, so nothing is left behind.
  static absl::StatusOr<File> CreateTemporary();

  File(File&& other) noexcept
      : descriptor_(std::exchange(other.descriptor_, -1)),
        path_(std::move(other.path_)),
        size_(other.size_) {}
  File& operator=(File&&) = delete;
  ~File();

  const std::filesystem::path& path() const { return path_; }
  // As it was when opened, plus what has been appended.
  uint64_t size() const { return size_; }

  // Fills all of `out`. Thread-safe.
  absl::Status Read(uint64_t offset, std::span<std::byte> out) const;
  absl::Status Append(std::span<const std::byte> bytes);
  // Some file systems report a failed write only here.
  absl::Status Close();

 private:
  File(int descriptor, std::filesystem::path path)
      : descriptor_(descriptor), path_(std::move(path)) {}

  int descriptor_;
  std::filesystem::path path_;
  uint64_t size_ = 0;
};

}  // namespace qtrtrace
