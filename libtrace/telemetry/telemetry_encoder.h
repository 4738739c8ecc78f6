#pragma once

#include "absl/status/statusor.h"
#include "qtrtrace/chunk.h"
#include "qtrtrace/telemetry.h"

namespace qtrtrace::telemetry {

// `first` marks the instalment that begins a log.
absl::StatusOr<EncodedChunk> EncodeInstalment(const Log& instalment, bool first);

}  // namespace qtrtrace::telemetry
