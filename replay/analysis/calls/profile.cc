#include "qtrtrace/profile.h"

#include <algorithm>

namespace qtrtrace {

uint32_t AllocationProfile::CallerOf(const Sample& sample) const {
  const CallingContext& context = contexts[sample.context];
  const bool is_site = context.method != kNoIndex && context.line == 0 && sample.site != kNoIndex &&
                       context.method == definitions->sites[sample.site].method;
  return is_site ? context.parent : sample.context;
}

std::vector<uint32_t> AllocationProfile::Callers(const Sample& sample) const {
  std::vector<uint32_t> methods;
  for (uint32_t context = CallerOf(sample); context != 0; context = contexts[context].parent) {
    methods.push_back(contexts[context].method);
  }
  std::ranges::reverse(methods);
  return methods;
}

}  // namespace qtrtrace
