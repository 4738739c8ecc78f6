#include "replay/analysis/calls/allocating_frames.h"

#include <utility>

#include "qtrtrace/filter.h"

namespace qtrtrace {

AllocatingFrames::AllocatingFrames(const Definitions& definitions,
                                   std::span<const std::string> libraries) {
  // A lambda's generated class only forwards to a method that says more.
  std::vector<std::string> skipped = {"java.*", "javax.*",   "jdk.*",
                                      "sun.*",  "com.sun.*", "*$$Lambda*"};
  skipped.insert(skipped.end(), libraries.begin(), libraries.end());
  for (const Method& method : definitions.methods) {
    is_application_.push_back(!MatchesAny(skipped, method.class_name));
  }
}

// A tag is the application method plus 1.
Hooks AllocatingFrames::hooks() const {
  return {.tag_frame = [this](uint64_t caller, uint32_t method) -> uint64_t {
    return is_application_[method] ? method + 1 : caller;
  }};
}

}  // namespace qtrtrace
