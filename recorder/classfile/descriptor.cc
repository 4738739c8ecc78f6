#include "recorder/classfile/descriptor.h"

#include <algorithm>

#include "recorder/classfile/bytes.h"

namespace qtrtrace::classfile {
namespace {

std::string_view PrimitiveName(char letter) {
  constexpr std::string_view kLetters = "ZBCSIJFD";
  constexpr std::string_view kNames[] = {"boolean", "byte", "char",  "short",
                                         "int",     "long", "float", "double"};
  const size_t index = kLetters.find(letter);
  return index == std::string_view::npos ? "?" : kNames[index];
}

// The 10 bits that the three bytes at `at` carry, if they are a surrogate of the given half.
int SurrogateBits(std::string_view text, size_t at, int half) {
  if (at + 3 > text.size() || text[at] != '\xed' || (text[at + 1] & 0xf0) != half) return -1;
  return (text[at + 1] & 0x0f) << 6 | (text[at + 2] & 0x3f);
}

}  // namespace

MethodDescriptor MethodDescriptor::Parse(std::string_view text) {
  if (!text.starts_with('(')) throw FormatError("a method descriptor is malformed");
  MethodDescriptor descriptor;
  size_t start = 1;
  while (start < text.size() && text[start] != ')') {
    size_t last = start;
    while (last < text.size() && text[last] == '[') ++last;
    if (last < text.size() && text[last] == 'L') last = text.find(';', last);
    if (last >= text.size()) break;
    descriptor.parameters.push_back(text.substr(start, last + 1 - start));
    descriptor.parameter_words += WordCount(descriptor.parameters.back());
    start = last + 1;
  }
  if (start + 1 >= text.size() || text[start] != ')') {
    throw FormatError("a method descriptor is malformed");
  }
  descriptor.result = text.substr(start + 1);
  return descriptor;
}

std::string_view ClassNameOf(std::string_view reference_type) {
  if (!reference_type.starts_with('L')) return reference_type;
  return reference_type.substr(1, reference_type.size() - 2);
}

std::string JavaName(std::string_view class_name) {
  const size_t dimensions = class_name.find_first_not_of('[');
  if (dimensions == std::string_view::npos) return std::string(class_name);
  std::string_view element = class_name.substr(dimensions);
  if (dimensions > 0) {
    element = element.starts_with('L') ? ClassNameOf(element) : PrimitiveName(element[0]);
  }
  std::string name = ToUtf8(element);
  std::ranges::replace(name, '/', '.');
  for (size_t i = 0; i < dimensions; ++i) name += "[]";
  return name;
}

std::string ToUtf8(std::string_view modified_utf8) {
  if (modified_utf8.find_first_of("\xed\xc0") == std::string_view::npos) {
    return std::string(modified_utf8);
  }
  std::string text;
  for (size_t at = 0; at < modified_utf8.size();) {
    const int high = SurrogateBits(modified_utf8, at, 0xa0);
    const int low = SurrogateBits(modified_utf8, at + (high < 0 ? 0 : 3), 0xb0);
    if (high >= 0 && low >= 0) {
      const int point = 0x10000 + (high << 10 | low);
      text += static_cast<char>(0xf0 | point >> 18);
      for (const int shift : {12, 6, 0}) text += static_cast<char>(0x80 | (point >> shift & 0x3f));
      at += 6;
    } else if (high >= 0 || low >= 0 || modified_utf8[at] == '\xc0') {
      text += "\ufffd";  // A lone surrogate, or NUL.
      at += modified_utf8[at] == '\xc0' ? 2 : 3;
    } else {
      text += modified_utf8[at++];
    }
  }
  return text;
}

}  // namespace qtrtrace::classfile
