// Event columns to and from their message.
#pragma once

#include <cstdint>
#include <span>

#include "absl/status/status.h"
#include "qtrtrace/definitions.h"
#include "qtrtrace/event_batch.h"

namespace qtrtrace {

// Fills all of `batch` but its first position, and checks what TraceReader::ReadEvents promises.
absl::Status DecodeEvents(std::span<const uint64_t> message, uint32_t event_count,
                          const DefinitionCounts& defined, EventBatch& batch);

}  // namespace qtrtrace
