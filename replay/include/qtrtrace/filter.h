#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "qtrtrace/api.h"
#include "qtrtrace/definitions.h"
#include "qtrtrace/lifetime.h"

namespace qtrtrace {

// Whether the text matches any of the globs, or there are none. Only `*` and `?` are special, so
// `int[]` means itself.
QTR_API bool MatchesAny(std::span<const std::string> globs, const std::string& text);

// Selects objects by type, site, thread and time of birth, with two array reads each.
class QTR_API Filter {
 public:
  struct Spec {
    std::vector<std::string> types;  // Globs; none means all.
    std::vector<std::string> sites;
    std::vector<std::string> threads;
    uint64_t from = 0;  // Event positions: from <= position < until.
    uint64_t until = UINT64_MAX;
  };

  Filter() = default;  // Of a trace without definitions.
  Filter(const Definitions& definitions, Spec spec);

  const Spec& spec() const { return spec_; }
  // Whether both the site and its type match.
  bool HasSite(uint32_t site) const { return sites_[site] != 0; }
  bool HasThread(uint32_t thread) const { return threads_[thread] != 0; }
  bool HasEvent(uint64_t position) const {
    return spec_.from <= position && position < spec_.until;
  }
  bool Has(const Object& object) const {
    return HasSite(object.site) && HasThread(object.thread) && HasEvent(object.birth.event);
  }

 private:
  Spec spec_;
  std::vector<uint8_t> sites_;
  std::vector<uint8_t> threads_;
};

}  // namespace qtrtrace
