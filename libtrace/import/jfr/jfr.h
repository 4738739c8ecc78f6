#pragma once

#include <string_view>

#include "absl/status/status.h"
#include "libtrace/import/common/input.h"
#include "libtrace/import/common/log_builder.h"
#include "libtrace/import/common/losses.h"

namespace qtrtrace::import {

inline constexpr std::string_view kJfrMagic("FLR\0", 4);

// Reads a Flight Recorder file of version 0.9, 1.0 or 2.x. A last chunk that is cut off is a loss;
// damage within a chunk is an error. Arguments, properties and the environment are never read.
absl::Status ImportJfr(Input& input, const LogSink& sink, Losses& losses);

}  // namespace qtrtrace::import
