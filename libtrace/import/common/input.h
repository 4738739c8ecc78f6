#pragma once

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string_view>

#include "absl/status/status.h"
#include "absl/status/statusor.h"

namespace qtrtrace::import {

// Streams a file that may be compressed with gzip, bzip2, xz, zstd or LZ4, or be the first file in
// a zip archive. Memory grows with the bytes that are there, never with those asked for.
// Each call invalidates the views returned before it.
class Input {
 public:
  // A longer line is handed out in pieces.
  static constexpr size_t kMaxLineBytes = size_t{1} << 20;

  static absl::StatusOr<std::unique_ptr<Input>> Open(const std::filesystem::path& path);
  ~Input();

  // The unread bytes at hand: at least `bytes` of them, unless the file ends first.
  std::string_view Peek(size_t bytes);
  // Drops bytes that Peek has shown.
  void Skip(size_t bytes);
  // The same, but the bytes stay where they are for as long as the result lives.
  std::shared_ptr<const void> Detach(size_t bytes);
  // Reads some whole lines; only the file's last may lack its '\n'. Empty at the end.
  std::string_view NextLines();

  // Of the first unread byte, after decompression.
  uint64_t offset() const;
  // Why the bytes ended early, if they did: OutOfRange for compressed data that is merely cut off.
  const absl::Status& status() const;

 private:
  struct State;
  explicit Input(std::unique_ptr<State> state);
  std::unique_ptr<State> state_;
};

// Removes the first line from `lines` and returns it without its line end.
inline std::string_view TakeLine(std::string_view& lines) {
  const size_t end = lines.find('\n');
  std::string_view line = lines.substr(0, end);
  lines.remove_prefix(end == std::string_view::npos ? lines.size() : end + 1);
  if (line.ends_with('\r')) line.remove_suffix(1);
  return line;
}

inline constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";

}  // namespace qtrtrace::import
