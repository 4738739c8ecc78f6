#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "qtrtrace/api.h"
#include "qtrtrace/definitions.h"
#include "qtrtrace/lifetime.h"
#include "qtrtrace/replay.h"

namespace qtrtrace {

// Gives each object its line: the nearest frame of the user's own code, the allocating one
// included. Failing that it is the nearest frame outside the JDK, and failing that the site.
//
//   const Lines lines(trace.definitions());
//   Replay(trace, observer, {.marks = &lines.marks()});
//   lines.Name(lines.Of(death.object));  // In the observer.
//
// A line is a number below size(), and no two are spelled alike. The definitions must outlive it.
class QTR_API Lines {
 public:
  struct Spec {
    std::vector<std::string> app;    // Globs for the user's classes. Without any they are guessed.
    std::vector<std::string> under;  // Those of Filter::Spec.
  };

  explicit Lines(const Definitions& definitions, const Spec& spec = {});

  const FrameMarks& marks() const { return marks_; }
  // Whether the trace has stacks or calls. If not, every object's line is its site.
  bool knows_callers() const;
  // A sentence on what was taken for the user's code; empty if `app` chose some.
  const std::string& note() const { return note_; }
  // Whether a frame of the trace matches `under`.
  bool finds_under() const { return finds_under_; }

  uint32_t Of(const Object& object) const {
    return MarkWithin(object.callers, sites_[object.site]) & kMarkLine;
  }
  // Of a stack of call sites, innermost first, such as an Incident's. kNoIndex if it is empty.
  uint32_t OfStack(std::span<const uint32_t> call_sites) const;
  // The site itself, or the call site, as a line.
  uint32_t OfSite(uint32_t site) const { return sites_[site] & kMarkLine; }
  uint32_t OfCallSite(uint32_t call_site) const { return marks_.call_sites[call_site] & kMarkLine; }

  uint32_t size() const { return static_cast<uint32_t>(names_.size()); }
  // As `com.acme.App.quote:23`. A caller whose line the trace lacks is just `com.acme.App.quote`.
  const std::string& Name(uint32_t line) const { return names_[line]; }
  bool IsOwn(uint32_t line) const { return is_own_[line]; }

 private:
  const Definitions& definitions_;
  FrameMarks marks_;
  std::vector<StackMark> sites_;
  std::vector<std::string> names_;
  std::vector<bool> is_own_;
  std::string note_;
  bool finds_under_ = false;
};

}  // namespace qtrtrace
