
#include "qtrtrace/chunk.h"

#include "libtrace/format/frame.h"

namespace qtrtrace {

absl::StatusOr<EncodedChunk> EncodeChunk(ChunkKind kind, uint32_t label,
                                         std::span<const uint64_t> message) {
  const std::span<const std::byte> whole = std::as_bytes(message);
  return EncodeFrame(kind, label, {&whole, 1}, Effort::kLow);
}

}  // namespace qtrtrace
