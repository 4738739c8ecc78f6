// The unit of a trace file: one Cap'n Proto message, compressed, framed and checksummed.
#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "absl/status/statusor.h"
#include "qtrtrace/api.h"

namespace qtrtrace {

// Says which struct of the schema is the message's root. Readers skip kinds they do not know.
enum class ChunkKind : uint32_t {
  kDefinitions = 1,
  kEvents = 2,
  kSnapshotPart = 3,
  kIndex = 4,
  kTelemetry = 5,
  kFrameRoots = 6,
};

// A compressed chunk, ready to be appended to a trace.
struct EncodedChunk {
  std::string bytes;
};

// Where a chunk lies, and what its frame says about it.
struct ChunkInfo {
  ChunkKind kind = ChunkKind::kDefinitions;
  // kEvents: the number of events. kSnapshotPart and kFrameRoots: the snapshot. Other kinds choose
  // their own use.
  uint32_t label = 0;
  uint64_t offset = 0;       // Of the frame, in the file.
  uint32_t stored_size = 0;  // Of the compressed message.
  uint64_t first_event = 0;  // How many events precede the chunk.
};

inline constexpr uint32_t kMaxMessageBytes = uint32_t{1} << 30;
inline constexpr uint32_t kMaxChunkEvents = uint32_t{1} << 24;

// Makes a chunk of a message in Cap'n Proto's standard serialization. Thread-safe.
QTR_API absl::StatusOr<EncodedChunk> EncodeChunk(ChunkKind kind, uint32_t label,
                                                 std::span<const uint64_t> message);

}  // namespace qtrtrace
