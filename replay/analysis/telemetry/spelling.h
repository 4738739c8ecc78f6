// How results spell what imported logs name.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "qtrtrace/telemetry.h"

namespace qtrtrace::telemetry {

inline std::optional<std::string_view> TextOrNull(std::string_view text) {
  return text.empty() ? std::nullopt : std::optional(text);
}

inline Count CountOrNull(uint64_t count) { return count == 0 ? std::nullopt : Count(count); }

// `java.util.HashMap.resize`
inline std::string MethodText(const Log& log, uint32_t method) {
  const MethodName& names = log.methods[method];
  return log.names[names.class_name] + (names.class_name == 0 ? "" : ".") + log.names[names.name];
}

// `java.util.HashMap.resize@12;java.util.HashMap.put@9`, innermost first.
inline std::string PositionsText(const Log& log, std::span<const CodePosition> frames) {
  std::string text;
  for (const CodePosition& frame : frames) {
    text += (text.empty() ? "" : ";") + MethodText(log, frame.method);
    if (frame.bytecode_index >= 0) text += "@" + std::to_string(frame.bytecode_index);
  }
  return text;
}

}  // namespace qtrtrace::telemetry
