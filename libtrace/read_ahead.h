#pragma once

#include <cstddef>

#include "absl/functional/function_ref.h"
#include "absl/status/status.h"

namespace qtrtrace {

// How many items ReadAhead has under way at most. Item i may use buffer i % ReadAheadDepth().
size_t ReadAheadDepth();

// Calls produce(i) on any thread and then consume(i) on this one, for i from 0 to count - 1.
// Returns the first error in that order.
absl::Status ReadAhead(size_t count, absl::FunctionRef<absl::Status(size_t)> produce,
                       absl::FunctionRef<absl::Status(size_t)> consume);

}  // namespace qtrtrace
