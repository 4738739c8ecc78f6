// Field and method descriptors, such as `[I` and `(JLjava/lang/String;)V`.
#pragma once

#include <string>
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

// `java.util.Map$Entry[]` for the class name `[Ljava/util/Map$Entry;`, in standard UTF-8.
std::string JavaName(std::string_view class_name);

// Class files and JNI write a character beyond U+FFFF as two surrogates.
std::string ToUtf8(std::string_view modified_utf8);

}  // namespace qtrtrace::classfile
