// Makes a trace out of other tools' files.
#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "absl/status/statusor.h"

namespace qtrtrace {

enum class TextDialect : uint8_t { kEt1, kEt2, kEt3, kQtr };

struct ImportOptions {
  bool overwrite = false;
  // Fails where a file is cut or has unreadable parts, instead of keeping the rest.
  bool strict = false;
  // These override what the start of a text trace suggests.
  std::optional<TextDialect> dialect;
  std::optional<uint64_t> null_id;
};

struct ImportedFile {
  std::filesystem::path path;
  std::string format;               // For people, such as `JFR`.
  std::vector<std::string> losses;  // What was cut or unreadable. The trace keeps these as gaps.
};

// Recognises each input by its content: JFR, OpenJ9's verbose GC and excessive-GC trace,
// LogCompilation, or a text trace with its name files; plain or compressed. One input may be a
// trace, with which the logs then share a time line, and which may be the output too.
// After a failure the output is as it was before.
absl::StatusOr<std::vector<ImportedFile>> Import(std::span<const std::filesystem::path> inputs,
                                                 const std::filesystem::path& output,
                                                 const ImportOptions& options = {});

}  // namespace qtrtrace
