// Attributes that tasks and run-time events have in common.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "libtrace/import/common/log_builder.h"
#include "libtrace/import/common/xml_scanner.h"

namespace qtrtrace::import {

telemetry::CompileId CompileIdOf(const XmlAttributes& attributes);
std::optional<telemetry::Time> StampOf(const XmlAttributes& attributes);
// -1 if there is none, as at the entry of a synchronized method.
int32_t BytecodeIndexOf(const XmlAttributes& attributes);

// Decodes the \uXXXX that stand for characters beyond ASCII.
std::string UnescapeName(std::string_view name);

// Adds a method that is spelled `holder name descriptor`.
uint32_t AddSpelledMethod(LogBuilder& log, std::string_view text);

}  // namespace qtrtrace::import
