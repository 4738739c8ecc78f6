#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "qtrtrace/api.h"
#include "qtrtrace/definitions.h"
#include "qtrtrace/lifetime.h"
#include "qtrtrace/window.h"

namespace qtrtrace {

// Whether the text matches any of the globs, or there are none. Only `*` and `?` are special, so
// `int[]` means itself.
QTR_API bool MatchesAny(std::span<const std::string> globs, const std::string& text);

// Whether a glob matches a frame such as `App.quote:23`, with its line or without.
QTR_API bool MatchesFrame(std::span<const std::string> globs, const std::string& frame);

// Selects objects by type, site, callers, thread and time of birth, with a few array reads each.
class QTR_API Filter {
 public:
  struct Spec {
    std::vector<std::string> types;  // Globs; none means all.
    std::vector<std::string> sites;
    std::vector<std::string> threads;
    uint64_t from = 0;  // Event positions: from <= position < until.
    uint64_t until = UINT64_MAX;
    // Globs for frames. The replay needs the marks of Lines that were given the same.
    std::vector<std::string> under;
  };

  Filter() = default;  // Of a trace without definitions.
  // Narrows `from` and `until` to the window's bounds.
  Filter(const Definitions& definitions, Spec spec, Window window = {});

  const Spec& spec() const { return spec_; }
  const Window& window() const { return window_; }
  // Whether both the site and its type match.
  bool HasSite(uint32_t site) const { return sites_[site] != 0; }
  // Whether the allocating frame or one of its callers matches `under`.
  bool IsUnder(const Object& object) const {
    return (object.callers & kMarkUnder) != 0 || under_sites_[object.site] != 0;
  }
  bool HasThread(uint32_t thread) const { return threads_[thread] != 0; }
  // Whether it lies within the bounds. A window of spans may still lack it.
  bool HasEvent(uint64_t position) const {
    return spec_.from <= position && position < spec_.until;
  }
  bool HasEvent(uint32_t thread, uint64_t position) const {
    return HasThread(thread) && HasEvent(position) && window_.HasEvent(thread, position);
  }
  bool Has(const Object& object) const {
    return HasSite(object.site) && HasThread(object.thread) && HasEvent(object.birth.event) &&
           (spec_.under.empty() || IsUnder(object)) && window_.Has(object);
  }

 private:
  Spec spec_;
  Window window_;
  std::vector<uint8_t> sites_;
  std::vector<uint8_t> under_sites_;
  std::vector<uint8_t> threads_;
};

}  // namespace qtrtrace
