#include "recorder/classfile/descriptor.h"

#include "recorder/classfile/bytes.h"

namespace qtrtrace::classfile {

MethodDescriptor MethodDescriptor::Parse(std::string_view text) {
  if (!text.starts_with('(')) throw FormatError("a method descriptor is malformed");
  constexpr size_t kMaxParameters = 255;
  MethodDescriptor descriptor;
  size_t start = 1;
  while (start < text.size() && text[start] != ')') {
    size_t last = start;
    while (last < text.size() && text[last] == '[') ++last;
    if (last < text.size() && text[last] == 'L') last = text.find(';', last);
    if (last >= text.size()) break;
    descriptor.parameters.push_back(text.substr(start, last + 1 - start));
    descriptor.parameter_words += WordCount(descriptor.parameters.back());
    if (descriptor.parameters.size() > kMaxParameters)
      throw FormatError("a method has more than 255 parameters");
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

}  // namespace qtrtrace::classfile
