#pragma once

#include <memory>

#include "qtrtrace/trace_writer.h"
#include "recorder/agent/options.h"

namespace qtrtrace::agent {

// Sets `created` to the file's path. Throws if it cannot.
std::unique_ptr<TraceWriter> CreateTrace(const Options& options, std::string& created);

}  // namespace qtrtrace::agent
