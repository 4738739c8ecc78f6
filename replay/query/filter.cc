#include "qtrtrace/filter.h"

#include <fnmatch.h>

#include <algorithm>
#include <utility>

#include "absl/strings/str_replace.h"
#include "qtrtrace/names.h"

namespace qtrtrace {

bool MatchesAny(std::span<const std::string> globs, const std::string& text) {
  return globs.empty() || std::ranges::any_of(globs, [&](const std::string& glob) {
           const std::string pattern = absl::StrReplaceAll(glob, {{"[", "\\["}, {"\\", "\\\\"}});
           return fnmatch(pattern.c_str(), text.c_str(), 0) == 0;
         });
}

bool MatchesFrame(std::span<const std::string> globs, const std::string& frame) {
  return MatchesAny(globs, frame) || MatchesAny(globs, frame.substr(0, frame.find_last_of(":@")));
}

Filter::Filter(const Definitions& definitions, Spec spec, Window window)
    : spec_(std::move(spec)), window_(std::move(window)) {
  spec_.from = std::max(spec_.from, window_.Bounds().begin.event);
  spec_.until = std::min(spec_.until, window_.Bounds().end.event);
  const Names names(definitions);
  std::vector<bool> types;
  for (const Type& type : definitions.types) types.push_back(MatchesAny(spec_.types, type.name));
  for (uint32_t site = 0; site < definitions.sites.size(); ++site) {
    sites_.push_back(types[definitions.sites[site].type] &&
                     (spec_.sites.empty() || MatchesAny(spec_.sites, names.Site(site))));
    under_sites_.push_back(spec_.under.empty() || MatchesFrame(spec_.under, names.Site(site)));
  }
  for (const Thread& thread : definitions.threads) {
    threads_.push_back(MatchesAny(spec_.threads, thread.name));
  }
}

}  // namespace qtrtrace
