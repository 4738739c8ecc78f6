// Cap'n Proto 0.9 relies on reversed comparisons that current Clang no longer makes up.
#pragma once

#include <capnp/common.h>
#include <kj/string.h>

#if CAPNP_VERSION < 1'000'000
namespace kj {
inline bool operator==(const char* left, const StringPtr& right) { return right.operator==(left); }
inline bool operator!=(const char* left, const StringPtr& right) { return !right.operator==(left); }
}  // namespace kj
#endif
