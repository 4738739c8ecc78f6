#pragma once

#include <cstdint>
#include <optional>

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

}  // namespace qtrtrace
