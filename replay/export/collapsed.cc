#include "qtrtrace/collapsed.h"

#include <algorithm>
#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "replay/query/name_parts.h"

namespace qtrtrace {

std::string CollapsedName(std::string name) {
  std::ranges::replace_if(name, [](char c) { return c == ';' || absl::ascii_iscntrl(c); }, '_');
  return name;
}

void WriteCollapsedStacks(const AllocationProfile& profile, std::ostream& out) {
  const Definitions& definitions = *profile.definitions;
  const Names names(definitions);
  std::vector<std::string> frames;
  frames.reserve(definitions.methods.size());
  for (uint32_t method = 0; method < definitions.methods.size(); ++method) {
    frames.push_back(CollapsedName(FrameName(names, method)) + ';');
  }

  const std::string merged = std::string(kMergedFrames) + ';';
  std::string line;
  for (const AllocationProfile::Sample& sample : profile.samples) {
    if (sample.bytes == 0) continue;
    line.clear();
    for (const uint32_t caller : profile.Callers(sample)) {
      line += caller == kNoIndex ? merged : frames[caller];
    }
    if (sample.site == kNoIndex) {
      out << std::string_view(line).substr(0, line.size() - 1) << ' ' << sample.bytes << '\n';
      continue;
    }
    const Site& site = definitions.sites[sample.site];
    line += site.method == kNoIndex ? FrameName(names, kNoIndex) + ';' : frames[site.method];
    out << line << CollapsedName(definitions.types[site.type].name) << ' ' << sample.bytes << '\n';
  }
}

}  // namespace qtrtrace
