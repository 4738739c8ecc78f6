// Allocations by call stack. pprof.h and collapsed.h write them for other tools.
#pragma once

#include <cstdint>
#include <vector>

#include "qtrtrace/api.h"
#include "qtrtrace/definitions.h"

namespace qtrtrace {

// A node of the calling-context tree. Node 0 is its root and has no method.
struct CallingContext {
  uint32_t parent = kNoIndex;  // Always lower than the node's own index.
  uint32_t method = kNoIndex;
};

struct QTR_API AllocationProfile {
  struct Sample {
    uint32_t context = 0;  // 0 in a trace without calls.
    uint32_t site = 0;
    uint64_t objects = 0;
    uint64_t bytes = 0;
    uint64_t live_objects = 0;  // At the moment that the profile was asked for.
    uint64_t live_bytes = 0;
  };

  // The methods that led to the sample's site, outermost first, without the site's own.
  std::vector<uint32_t> Callers(const Sample& sample) const;

  const Definitions* definitions = nullptr;  // The trace's.
  std::vector<CallingContext> contexts;
  std::vector<Sample> samples;
};

}  // namespace qtrtrace
