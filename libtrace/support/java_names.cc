#include "libtrace/support/java_names.h"

#include <fnmatch.h>
#include <kj/encoding.h>

#include <algorithm>
#include <array>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"

namespace qtrtrace {
namespace {

constexpr std::array<std::pair<std::string_view, std::string_view>, 9> kPrimitiveDescriptors = {{
    {"B", "byte"},
    {"C", "char"},
    {"D", "double"},
    {"F", "float"},
    {"I", "int"},
    {"J", "long"},
    {"S", "short"},
    {"V", "void"},
    {"Z", "boolean"},
}};

bool IsSurrogate(char16_t unit) { return (unit & 0xF800) == 0xD800; }

}  // namespace

std::string JavaClassName(std::string_view internal_name) {
  if (internal_name.starts_with('[')) return JavaNameOfDescriptor(internal_name);
  std::string name = CleanUtf8(internal_name);
  for (size_t i = 0; i < name.size(); ++i) {
    // No Java identifier starts with a digit.
    if (name[i] == '/' && !absl::ascii_isdigit(name[i + 1])) name[i] = '.';
  }
  return name;
}

std::string DottedClassName(std::string_view internal_name) {
  std::string name(internal_name);
  std::ranges::replace(name, '/', '.');
  return JavaClassName(name);
}

std::string JavaNameOfDescriptor(std::string_view descriptor) {
  const size_t dimensions = std::min(descriptor.find_first_not_of('['), descriptor.size());
  std::string_view element = descriptor.substr(dimensions);
  std::string name(element);
  if (element.starts_with('L') && element.ends_with(';') && !element.starts_with("L[")) {
    name = JavaClassName(element.substr(1, element.size() - 2));
  }
  for (const auto& [letter, primitive] : kPrimitiveDescriptors) {
    if (element == letter) name = primitive;
  }
  for (size_t i = 0; i < dimensions; ++i) name += "[]";
  return name;
}

std::string DescriptorOf(std::string_view java_name) {
  std::string descriptor;
  for (; java_name.ends_with("[]"); java_name.remove_suffix(2)) descriptor += '[';
  for (const auto& [letter, primitive] : kPrimitiveDescriptors) {
    if (java_name == primitive) return descriptor.append(letter);
  }
  std::string name(java_name);
  std::ranges::replace(name, '.', '/');
  return absl::StrCat(descriptor, "L", name, ";");
}

std::string CleanUtf8(std::string_view bytes) {
  if (std::ranges::all_of(bytes, absl::ascii_isascii)) return std::string(bytes);
  // Modified UTF-8 spells NUL in two bytes, and each half of a surrogate pair apart.
  const std::string plain = absl::StrReplaceAll(std::string(bytes), {{"\xC0\x80", "\uFFFD"}});
  std::u16string units;
  for (size_t begin = 0; begin < plain.size();) {
    const size_t end = std::min(plain.find('\xED', begin + 1), plain.size());
    const auto piece = kj::encodeUtf16(kj::arrayPtr(plain.data() + begin, end - begin));
    units.append(piece.begin(), piece.end());
    begin = end;
  }
  return Utf8FromUtf16(units);
}

std::string Utf8FromUtf16(std::u16string_view units) {
  std::u16string paired(units);
  for (size_t i = 0; i < paired.size(); ++i) {
    if ((paired[i] & 0xFC00) == 0xD800 && (paired[i + 1] & 0xFC00) == 0xDC00) {
      ++i;
    } else if (IsSurrogate(paired[i])) {
      paired[i] = u'\uFFFD';  // kj would pass it through.
    }
  }
  const auto text = kj::decodeUtf16(kj::arrayPtr(std::as_const(paired).data(), paired.size()));
  return {text.begin(), text.end()};
}

bool MatchesGlob(const std::string& glob, const std::string& name) {
  return fnmatch(glob.c_str(), name.c_str(), 0) == 0;
}

}  // namespace qtrtrace
