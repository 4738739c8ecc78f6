#pragma once

#include "absl/status/status.h"
#include "libtrace/import/common/input.h"
#include "libtrace/import/common/log_builder.h"
#include "libtrace/import/common/losses.h"

namespace qtrtrace::import {

// Reads HotSpot's -XX:+LogCompilation file, or a compiler thread's hs_c*.log that a killed JVM left
// behind. The VM's arguments and properties are never read.
absl::Status ImportLogCompilation(Input& input, const LogSink& sink, Losses& losses);

}  // namespace qtrtrace::import
