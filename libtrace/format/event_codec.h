// What the encoder and the decoder of event chunks share.
#pragma once

#include <cstdint>
#include <span>

#include "absl/status/status.h"
#include "qtrtrace/definitions.h"
#include "qtrtrace/event_batch.h"

namespace qtrtrace {

// In the numbers column, the byte that stands for the next of the large numbers.
inline constexpr uint32_t kLargeNumber = 255;

// Fills all of `batch` but its first position, and checks what TraceReader::ReadEvents promises.
absl::Status DecodeEvents(std::span<const uint64_t> message, uint32_t event_count,
                          const DefinitionCounts& defined, EventBatch& batch);

}  // namespace qtrtrace
