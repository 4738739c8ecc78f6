// Tells the user's own classes from those of libraries and of the JDK.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "qtrtrace/definitions.h"

namespace qtrtrace {

// Who wrote a method. Of two frames, that with the later author tells the user more.
enum class Author : uint8_t {
  kPlatform,  // The JDK, or a generator of proxies or lambdas.
  kLibrary,
  kUser,
};

bool IsOfThePlatform(const Method& method);

// One for each method. analyses.md has the rules.
std::vector<Author> GuessAuthors(const Definitions& definitions);

// The user's classes in a few globs, as `com.acme.*, Main`; empty if there are none.
std::string DescribeOwnCode(const Definitions& definitions, const std::vector<Author>& authors);

}  // namespace qtrtrace
