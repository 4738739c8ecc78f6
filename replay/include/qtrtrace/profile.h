// Allocations by call stack. pprof.h and collapsed.h write them for other tools.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "qtrtrace/api.h"
#include "qtrtrace/definitions.h"
#include "qtrtrace/names.h"

namespace qtrtrace {

// A node of the calling-context tree. Node 0 is its root and has no method. Any other node without
// one is a leaf that stands for light paths below its parent, and is spelled kMergedFrames.
struct CallingContext {
  uint32_t parent = kNoIndex;  // Always lower than the node's own index.
  uint32_t method = kNoIndex;
  uint32_t line = 0;  // Of the call, or 0 if the node stands for the whole method.
};

inline constexpr char kMergedFrames[] = "(merged)";

// Spells the method of a node other than the root.
inline std::string CallerName(const Names& names, uint32_t method) {
  return method == kNoIndex ? kMergedFrames : names.Method(method);
}

struct QTR_API AllocationProfile {
  struct Sample {
    uint32_t context = 0;  // 0 in a trace without stacks or calls.
    uint32_t site = 0;     // Only WriteCollapsedStacks takes kNoIndex, for merged sites.
    uint64_t objects = 0;
    uint64_t bytes = 0;
    uint64_t live_objects = 0;  // At the moment that the profile was asked for.
    uint64_t live_bytes = 0;
  };

  // The context of the sample's innermost caller. It skips a node for the site's own method.
  uint32_t CallerOf(const Sample& sample) const;
  // The methods that led to the sample's site, outermost first, without the site's own.
  std::vector<uint32_t> Callers(const Sample& sample) const;

  const Definitions* definitions = nullptr;  // The trace's.
  std::vector<CallingContext> contexts;
  std::vector<Sample> samples;
};

}  // namespace qtrtrace
