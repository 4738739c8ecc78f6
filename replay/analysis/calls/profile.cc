#include "qtrtrace/profile.h"

#include <algorithm>

namespace qtrtrace {

std::vector<uint32_t> AllocationProfile::Callers(const Sample& sample) const {
  uint32_t context = sample.context;
  if (context != 0 && contexts[context].method == definitions->sites[sample.site].method) {
    context = contexts[context].parent;
  }
  std::vector<uint32_t> methods;
  for (; context != 0; context = contexts[context].parent) {
    methods.push_back(contexts[context].method);
  }
  std::ranges::reverse(methods);
  return methods;
}

}  // namespace qtrtrace
