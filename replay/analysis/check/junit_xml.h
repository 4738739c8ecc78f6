#pragma once

#include <ostream>
#include <span>

#include "replay/analysis/check/findings.h"

namespace qtrtrace {

// A test case for each span and one for the whole run. A span that could not be compared is
// skipped.
void WriteJunitXml(std::span<const CheckFinding> findings, std::ostream& out);

}  // namespace qtrtrace
