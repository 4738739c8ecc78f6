#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "libtrace/import/common/log_builder.h"
#include "libtrace/import/common/xml_scanner.h"

namespace qtrtrace::import {

// The types, classes and methods that one task refers to by number.
class TaskSymbols {
 public:
  explicit TaskSymbols(LogBuilder& log) : log_(log) {}

  void Clear();
  void DefineClass(const XmlAttributes& attributes);  // Also a primitive type.
  void DefineMethod(const XmlAttributes& attributes);

  // An undefined number gives a placeholder.
  telemetry::Name ClassName(telemetry::Count id) { return Class(id).name; }
  uint32_t Method(telemetry::Count id);

 private:
  struct ClassSymbol {
    telemetry::Name name = 0;
    uint32_t descriptor = 0;  // Index into descriptors_.
  };

  ClassSymbol Class(telemetry::Count id);
  ClassSymbol ClassSpelled(std::string_view spelling);

  LogBuilder& log_;
  absl::flat_hash_map<uint64_t, ClassSymbol> classes_;
  absl::flat_hash_map<uint64_t, uint32_t> methods_;
  // These outlive the task, since tasks define the same classes again and again.
  absl::flat_hash_map<std::string, ClassSymbol> spellings_;
  std::vector<std::string> descriptors_;
  std::string descriptor_;
};

}  // namespace qtrtrace::import
