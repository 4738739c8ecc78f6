#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>

#include "libtrace/import/common/input.h"
#include "libtrace/import/elephant_tracks/dialect.h"
#include "qtrtrace/import.h"

namespace qtrtrace::import {

enum class FileKind : uint8_t {
  kTrace,
  kTextTrace,
  kNameFile,
  kJfr,
  kLogCompilation,
  kOtherText,  // OpenJ9's output may come after any amount of a program's own.
  kUnknown,
};

struct Recognized {
  FileKind kind = FileKind::kUnknown;
  et::Layout layout;  // Of a text trace.
};

// Looks at the start of the input without consuming it.
Recognized Recognize(const std::filesystem::path& path, Input& input, const ImportOptions& options);

}  // namespace qtrtrace::import
