#pragma once

#include <atomic>
#include <deque>
#include <string>
#include <vector>

#include "libtrace/support/java_names.h"

namespace qtrtrace::instrument {

// The user's choice of methods, as globs such as `com.acme.App.quote`. Thread-safe.
class MethodPatterns {
 public:
  explicit MethodPatterns(const std::vector<std::string>& globs) {
    for (const std::string& glob : globs) patterns_.emplace_back(glob);
  }

  bool empty() const { return patterns_.empty(); }

  bool Match(const std::string& method) {
    bool matches = false;
    for (Pattern& pattern : patterns_) {
      if (MatchesGlob(pattern.glob, method)) matches = pattern.has_matched = true;
    }
    return matches;
  }

  std::vector<std::string> Matched() const {
    std::vector<std::string> globs;
    for (const Pattern& pattern : patterns_) {
      if (pattern.has_matched) globs.push_back(pattern.glob);
    }
    return globs;
  }

 private:
  struct Pattern {
    std::string glob;
    std::atomic<bool> has_matched = false;
  };

  std::deque<Pattern> patterns_;
};

}  // namespace qtrtrace::instrument
