#pragma once

#include "absl/status/status.h"
#include "libtrace/import/common/input.h"
#include "libtrace/import/common/log_builder.h"
#include "libtrace/import/common/losses.h"

namespace qtrtrace::import {

// Reads verbose GC XML and the lines of -Xtgc:excessivegc, which may be mixed with each other and
// with a program's output. Each gives a log of its own. The VM's arguments are never read.
// Fails with NotFound if there is neither.
absl::Status ImportOpenJ9(Input& input, const LogSink& sink, Losses& losses);

}  // namespace qtrtrace::import
