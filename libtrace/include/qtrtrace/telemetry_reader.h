#pragma once

#include <vector>

#include "absl/status/statusor.h"
#include "qtrtrace/api.h"
#include "qtrtrace/telemetry.h"
#include "qtrtrace/trace_reader.h"

namespace qtrtrace::telemetry {

enum class Part : uint8_t { kCollections, kSamples, kCompilations };

// The logs that were imported into a trace, whole, with only the records of one part. Every index
// in them is in range.
//
// All their times are moved to the trace's one time line. It starts with the recording or, if
// there is none, with the earliest log; each log's `start_unix_nanos` then gives that moment.
QTR_API absl::StatusOr<std::vector<Log>> ReadLogs(const TraceReader& trace, Part part);

}  // namespace qtrtrace::telemetry
