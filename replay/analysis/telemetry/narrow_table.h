#pragma once

#include <initializer_list>
#include <string_view>

#include "absl/status/status.h"
#include "qtrtrace/table.h"

namespace qtrtrace::telemetry {

// Sends a wide table to a sink. A person gets it without the `minor` columns and the empty ones.
absl::Status WriteNarrowed(const Table& table, std::initializer_list<std::string_view> minor,
                           TableSink& sink);

}  // namespace qtrtrace::telemetry
