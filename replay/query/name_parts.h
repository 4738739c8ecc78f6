// Takes Java names apart.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

#include "qtrtrace/names.h"

namespace qtrtrace {

// A field's class and name, or a class's package and name. The first is empty if there is no dot.
inline std::pair<std::string_view, std::string_view> SplitAtLastDot(std::string_view name) {
  const size_t dot = name.rfind('.');
  if (dot == std::string_view::npos) return {{}, name};
  return {name.substr(0, dot), name.substr(dot + 1)};
}

// `HashMap.table` for `java.util.HashMap.table`.
inline std::string WithoutPackage(std::string_view member) {
  const std::string_view package = SplitAtLastDot(SplitAtLastDot(member).first).first;
  return std::string(member.substr(package.empty() ? 0 : package.size() + 1));
}

inline std::string PackageOf(std::string_view class_name) {
  const std::string_view package = SplitAtLastDot(class_name).first;
  return std::string(package.empty() ? "(no package)" : package);
}

inline std::optional<std::string> MethodOrNull(const Names& names, uint32_t method) {
  return method == kNoIndex ? std::nullopt : std::optional(names.Method(method));
}

// A method as a frame of a call stack; objects made by the VM have none.
inline std::string FrameName(const Names& names, uint32_t method) {
  return method == kNoIndex ? "(JVM)" : names.Method(method);
}

}  // namespace qtrtrace
