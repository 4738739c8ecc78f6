// Makes a trace out of other tools' files.
#pragma once

#include <filesystem>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"
#include "qtrtrace/api.h"
#include "qtrtrace/import_options.h"

namespace qtrtrace {

struct ImportedFile {
  std::filesystem::path path;
  std::string format;               // For people, such as `JFR`.
  std::vector<std::string> losses;  // What was cut or unreadable. The trace keeps these as gaps.
};

// Recognises each input by its content: JFR, OpenJ9's verbose GC and excessive-GC trace,
// LogCompilation, or a text trace with its name files; plain or compressed. One input may be a
// trace, with which the logs then share a time line, and which may be the output too.
// After a failure the output is as it was before.
QTR_API absl::StatusOr<std::vector<ImportedFile>> Import(
    std::span<const std::filesystem::path> inputs, const std::filesystem::path& output,
    const ImportOptions& options = {});

}  // namespace qtrtrace
