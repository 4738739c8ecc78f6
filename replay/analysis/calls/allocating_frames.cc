#include "replay/analysis/calls/allocating_frames.h"

#include <utility>

#include "qtrtrace/filter.h"

namespace qtrtrace {

AllocatingFrames::AllocatingFrames(const Definitions& definitions,
                                   std::span<const std::string> libraries, ContextTree* contexts)
    : contexts_(contexts) {
  // A lambda's generated class only forwards to a method that says more.
  std::vector<std::string> skipped = {"java.*", "javax.*",   "jdk.*",
                                      "sun.*",  "com.sun.*", "*$$Lambda*"};
  skipped.insert(skipped.end(), libraries.begin(), libraries.end());
  for (const Method& method : definitions.methods) {
    is_application_.push_back(!MatchesAny(skipped, method.class_name));
  }
}

// A tag has the application method plus 1 above the context.
Hooks AllocatingFrames::hooks() const {
  return {.tag_frame = [this](uint64_t caller, uint32_t method) {
    const uint64_t application = is_application_[method] ? method + 1 : caller >> 32;
    const auto context = static_cast<uint32_t>(caller);
    return application << 32 | (contexts_ != nullptr ? contexts_->Child(context, method) : 0);
  }};
}

}  // namespace qtrtrace
