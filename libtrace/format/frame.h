// The bytes around the messages, as docs/format.md specifies them.
#pragma once

#include <array>
#include <bit>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "qtrtrace/chunk.h"

namespace qtrtrace {

static_assert(std::endian::native == std::endian::little, "Frames are copied as they are");

struct FileHeader {
  std::array<char, 8> magic = {'\x89', 'Q', 'T', 'R', '\r', '\n', '\x1a', '\n'};
  uint32_t major_version = 2;  // Each only adds to the one before.
  uint32_t minor_version = 0;
};

struct FrameHeader {
  uint64_t checksum = 0;  // Of the rest of the frame.
  ChunkKind kind = ChunkKind::kDefinitions;
  uint32_t label = 0;
  uint32_t stored_size = 0;
  uint32_t message_size = 0;
};

// Follows the index chunk.
struct FileTrailer {
  uint64_t index_offset = 0;
  std::array<char, 8> magic = {'Q', 'T', 'R', '-', 'E', 'N', 'D', '\n'};
};

static_assert(sizeof(FileHeader) == 16 && sizeof(FrameHeader) == 24 && sizeof(FileTrailer) == 16);

template <typename T>
std::span<std::byte> BytesOf(T& value) {
  return std::as_writable_bytes(std::span(&value, 1));
}

enum class Effort : int8_t { kLeast = -1, kLow = 1 };  // Levels of zstd.

// Compresses the sections, which together are one message, into a frame. Each gets entropy tables
// of its own.
absl::StatusOr<EncodedChunk> EncodeFrame(ChunkKind kind, uint32_t label,
                                         std::span<const std::span<const std::byte>> sections,
                                         Effort effort);

// The header of a whole frame whose length and checksum are right.
absl::StatusOr<FrameHeader> CheckFrame(std::string_view frame);

// Checks a frame and returns its message, which lies in `buffer`.
absl::StatusOr<std::span<const uint64_t>> DecodeFrame(std::string_view frame,
                                                      std::vector<uint64_t>& buffer);

}  // namespace qtrtrace
