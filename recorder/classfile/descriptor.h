// Field and method descriptors, such as `[I` and `(JLjava/lang/String;)V`.
#pragma once

#include <string_view>

#include "absl/container/inlined_vector.h"

namespace qtrtrace::classfile {

inline bool IsReference(std::string_view type) {
  return type.starts_with('L') || type.starts_with('[');
}

// How many locals or stack words a value takes.
inline int WordCount(std::string_view type) {
  if (type == "V") return 0;
  return type == "J" || type == "D" ? 2 : 1;
}

struct MethodDescriptor {
  // Keeps views of `text`. Throws FormatError.
  static MethodDescriptor Parse(std::string_view text);

  absl::InlinedVector<std::string_view, 8> parameters;
  std::string_view result;
  int parameter_words = 0;
};

// `java/lang/String` for `Ljava/lang/String;`. An array's descriptor is also its class name.
std::string_view ClassNameOf(std::string_view reference_type);

}  // namespace qtrtrace::classfile
