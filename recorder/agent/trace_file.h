#pragma once

#include <memory>

#include "qtrtrace/trace_writer.h"
#include "recorder/agent/options.h"

namespace qtrtrace::agent {

// Throws if it cannot.
std::unique_ptr<TraceWriter> CreateTrace(const Options& options);

}  // namespace qtrtrace::agent
