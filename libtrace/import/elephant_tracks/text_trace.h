#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "libtrace/import/common/input.h"
#include "libtrace/import/common/losses.h"
#include "libtrace/import/elephant_tracks/dialect.h"
#include "qtrtrace/trace_writer.h"

namespace qtrtrace::import {

struct TextTrace {
  std::filesystem::path path;
  et::Layout layout;
  std::vector<std::filesystem::path> name_files;  // If empty, those beside the trace.
};

// Writes the definitions and events of an Elephant Tracks or QTR-tool trace; `input` reads its
// path. A few unreadable lines are a loss, and many an error. All but Elephant Tracks 1 are read
// twice.
absl::Status ImportTextTrace(const TextTrace& trace, Input& input, TraceWriter& writer,
                             Losses& losses);

}  // namespace qtrtrace::import
