#pragma once

#include <string_view>

namespace qtrtrace {

// page.html with its styles and scripts filled in at build time, and `{{data}}` still to fill.
extern const std::string_view kReportPage;

}  // namespace qtrtrace
