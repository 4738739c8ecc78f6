#pragma once

#include <ostream>
#include <vector>

#include "replay/export/tracers/text_records.h"

namespace qtrtrace {

// Writes Elephant Tracks 1's names file. The id of a method or a site is its index plus 1.
void WriteElephantTracksNames(const Definitions& definitions, const RecordObserver& fields,
                              const std::vector<bool>& has_receiver, std::ostream& out);

}  // namespace qtrtrace
