#pragma once

#include <cstddef>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace qtrtrace {

// How many items ReadAhead has under way at most. Item i may use buffer i % ReadAheadDepth().
size_t ReadAheadDepth();

// For i from 0 to count - 1, calls produce(i) on any thread, then refine(i) on any thread but one
// at a time and in order, then consume(i) on this one. Returns the first error in that order.
absl::Status ReadAhead(size_t count, absl::FunctionRef<absl::Status(size_t)> produce,
                       absl::FunctionRef<void(size_t)> refine,
                       absl::FunctionRef<absl::Status(size_t)> consume);

inline absl::Status ReadAhead(size_t count, absl::FunctionRef<absl::Status(size_t)> produce,
                              absl::FunctionRef<absl::Status(size_t)> consume) {
  return ReadAhead(count, produce, [](size_t /*item*/) {}, consume);
}

}  // namespace qtrtrace
