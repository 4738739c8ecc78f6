// Definitions and snapshot parts to and from their messages.
#pragma once

#include <cstdint>
#include <span>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "qtrtrace/chunk.h"
#include "qtrtrace/definitions.h"
#include "qtrtrace/snapshot.h"

namespace qtrtrace {

DefinitionCounts CountsOf(const Definitions& definitions);

// Whether an instalment is sound after `known` earlier definitions. If so, adds it to them.
absl::Status CheckDefinitions(const Definitions& added, DefinitionCounts& known);

absl::StatusOr<EncodedChunk> EncodeDefinitions(const Definitions& added);
// Appends to `all`, or leaves it alone and fails.
absl::Status DecodeDefinitions(std::span<const uint64_t> message, Definitions& all);

absl::StatusOr<EncodedChunk> EncodeSnapshotPart(const SnapshotPart& part);
absl::StatusOr<SnapshotPart> DecodeSnapshotPart(std::span<const uint64_t> message);

absl::StatusOr<EncodedChunk> EncodeFrameRoots(uint32_t snapshot, std::span<const FrameRoot> roots);
absl::StatusOr<std::vector<FrameRoot>> DecodeFrameRoots(std::span<const uint64_t> message,
                                                        const DefinitionCounts& defined);

}  // namespace qtrtrace
