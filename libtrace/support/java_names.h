// Converts between the JVM's spellings of names and Java's.
#pragma once

#include <string>
#include <string_view>

namespace qtrtrace {

// `java/lang/String` gives `java.lang.String`, and `[[I` gives `int[][]`. Dots may stand for the
// slashes already. A hidden class keeps the slash before its address.
std::string JavaClassName(std::string_view internal_name);

// The same for a name without an address, in which a digit may follow a slash.
std::string DottedClassName(std::string_view internal_name);

// `Ljava/lang/String;` gives `java.lang.String`, and `I` gives `int`.
std::string JavaNameOfDescriptor(std::string_view descriptor);

// The reverse of JavaNameOfDescriptor.
std::string DescriptorOf(std::string_view java_name);

// Well-formed UTF-8 from UTF-8 or the JVM's modified UTF-8. Its NUL and other bytes become U+FFFD.
std::string CleanUtf8(std::string_view bytes);

std::string Utf8FromUtf16(std::u16string_view units);

// As a shell matches a file name, but `*` matches any character.
bool MatchesGlob(const std::string& glob, const std::string& name);

}  // namespace qtrtrace
