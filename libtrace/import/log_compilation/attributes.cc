#include "libtrace/import/log_compilation/attributes.h"

#include <algorithm>
#include <charconv>

#include "libtrace/support/java_names.h"

namespace qtrtrace::import {

telemetry::CompileId CompileIdOf(const XmlAttributes& attributes) {
  return {static_cast<uint32_t>(attributes.Number("compile_id").value_or(0)),
          attributes.Text("compile_kind") == "osr"};
}

std::optional<telemetry::Time> StampOf(const XmlAttributes& attributes) {
  return attributes.Nanos("stamp", 1e9);
}

int32_t BytecodeIndexOf(const XmlAttributes& attributes) {
  return static_cast<int32_t>(attributes.Number("bci").value_or(UINT32_MAX));
}

std::string UnescapeName(std::string_view name) {
  constexpr size_t kEscapeBytes = 6;
  std::string text;
  for (size_t at = name.find("\\u"); at != std::string_view::npos; at = name.find("\\u")) {
    text += name.substr(0, at);
    name.remove_prefix(at);
    std::u16string units;
    for (uint16_t unit = 0; name.starts_with("\\u") && name.size() >= kEscapeBytes;) {
      const char* end = name.data() + kEscapeBytes;
      if (std::from_chars(name.data() + 2, end, unit, 16).ptr != end) break;
      units += static_cast<char16_t>(unit);
      name.remove_prefix(kEscapeBytes);
    }
    text += Utf8FromUtf16(units);
    if (units.empty()) {
      text += name.front();
      name.remove_prefix(1);
    }
  }
  return text.append(name);
}

uint32_t AddSpelledMethod(LogBuilder& log, std::string_view text) {
  // Other JVM languages allow spaces in a method's name.
  const size_t holder_end = std::min(text.find(' '), text.size());
  const size_t name_end = std::clamp(text.rfind(" ("), holder_end, text.size());
  const auto after_space = [&](size_t begin, size_t end) {
    return UnescapeName(text.substr(0, end).substr(std::min(begin + 1, end)));
  };
  return log.AddMethod({log.AddName(JavaClassName(UnescapeName(text.substr(0, holder_end)))),
                        log.AddName(after_space(holder_end, name_end)),
                        log.AddName(after_space(name_end, text.size()))});
}

}  // namespace qtrtrace::import
