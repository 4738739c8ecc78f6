// Tells the user and qtr-record how recording goes.
#pragma once

#include <string>
#include <string_view>

#include "recorder/agent/options.h"

namespace qtrtrace::agent {

void ReportPaused(const Options& options);
void ReportTrace(const Options& options, const std::string& path, const std::string& program);
// Some method has matched this pattern of the user's.
void ReportMatch(const Options& options, const std::string& glob);
// The trace is complete, or the user has been told why not.
void ReportEnded(const Options& options, const std::string& path);
// One line on stderr, about something that is no failure.
void Report(std::string_view message);
void ReportError(const Options& options, std::string_view message);

}  // namespace qtrtrace::agent
