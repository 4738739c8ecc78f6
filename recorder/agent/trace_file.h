// Creates the trace, and tells the user and qtr-record how that went.
#pragma once

#include <memory>
#include <string_view>

#include "qtrtrace/trace_writer.h"
#include "recorder/agent/options.h"

namespace qtrtrace::agent {

// Throws if it cannot.
std::unique_ptr<TraceWriter> CreateTrace(const Options& options);

void ReportError(const Options& options, std::string_view message);

// One line on stderr, about something that is no failure.
void Report(std::string_view message);

}  // namespace qtrtrace::agent
