#include "libtrace/format/frame.h"

#include <zstd.h>

#include <algorithm>
#include <cstring>
#include <memory>

#include "absl/strings/str_cat.h"
#include "qtrtrace/status_macros.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace qtrtrace {
namespace {

uint64_t FrameChecksum(std::string_view frame) {
  frame.remove_prefix(sizeof(FrameHeader::checksum));
  return XXH3_64bits(frame.data(), frame.size());
}

}  // namespace

absl::StatusOr<EncodedChunk> EncodeFrame(ChunkKind kind, uint32_t label,
                                         std::span<const std::span<const std::byte>> sections,
                                         Effort effort) {
  size_t message_size = 0;
  size_t bound = 0;
  for (const auto& section : sections) {
    message_size += section.size();
    bound += ZSTD_compressBound(section.size());
  }
  if (message_size > kMaxMessageBytes) {
    return absl::OutOfRangeError("a chunk would exceed 1 GiB; write it in smaller parts");
  }
  thread_local const std::unique_ptr<ZSTD_CCtx, decltype(&ZSTD_freeCCtx)> kContext(
      ZSTD_createCCtx(), ZSTD_freeCCtx);
  thread_local std::vector<char> stored;
  if (stored.size() < bound) stored.resize(bound);
  size_t stored_size = 0;
  for (const auto& section : sections) {
    if (section.empty()) continue;
    const size_t size = ZSTD_compressCCtx(kContext.get(), &stored[stored_size], bound - stored_size,
                                          section.data(), section.size(), static_cast<int>(effort));
    if (ZSTD_isError(size) != 0) {
      return absl::InternalError(absl::StrCat("cannot compress: ", ZSTD_getErrorName(size)));
    }
    stored_size += size;
  }
  FrameHeader header{0, kind, label, static_cast<uint32_t>(stored_size),
                     static_cast<uint32_t>(message_size)};
  EncodedChunk chunk;
  chunk.bytes.reserve(sizeof header + stored_size);
  chunk.bytes.append(reinterpret_cast<const char*>(&header), sizeof header);
  chunk.bytes.append(stored.data(), stored_size);
  header.checksum = FrameChecksum(chunk.bytes);
  std::memcpy(chunk.bytes.data(), &header, sizeof header);
  return chunk;
}

absl::StatusOr<FrameHeader> CheckFrame(std::string_view frame) {
  FrameHeader header;
  if (frame.size() < sizeof header) return absl::DataLossError("it is too short");
  std::memcpy(&header, frame.data(), sizeof header);
  if (header.stored_size != frame.size() - sizeof header ||
      header.checksum != FrameChecksum(frame)) {
    return absl::DataLossError("its checksum is wrong");
  }
  return header;
}

absl::StatusOr<std::span<const uint64_t>> DecodeFrame(std::string_view frame,
                                                      std::vector<uint64_t>& buffer) {
  QTR_ASSIGN_OR_RETURN(const FrameHeader header, CheckFrame(frame));
  // A zstd block takes at least 4 bytes and yields at most 128 KiB.
  const uint64_t most = uint64_t{header.stored_size} / 4 * ZSTD_BLOCKSIZE_MAX;
  if (header.message_size > std::min<uint64_t>(most, kMaxMessageBytes) ||
      header.message_size % sizeof(uint64_t) != 0) {
    return absl::DataLossError("its message has an impossible size");
  }
  const size_t words = header.message_size / sizeof(uint64_t);
  if (buffer.size() < words) buffer.resize(words);
  thread_local const std::unique_ptr<ZSTD_DCtx, decltype(&ZSTD_freeDCtx)> kContext(
      ZSTD_createDCtx(), ZSTD_freeDCtx);
  const size_t size = ZSTD_decompressDCtx(kContext.get(), buffer.data(), header.message_size,
                                          frame.data() + sizeof header, header.stored_size);
  if (size != header.message_size) return absl::DataLossError("it does not decompress");
  return std::span<const uint64_t>(buffer.data(), words);
}

}  // namespace qtrtrace
