#pragma once

#include <cstdint>
#include <memory>
#include <vector>

#include "absl/status/statusor.h"
#include "qtrtrace/api.h"
#include "qtrtrace/lifetime.h"
#include "qtrtrace/trace_reader.h"

namespace qtrtrace {

// The whole allocation stacks of chosen objects, such as those of a HeapGraph or of OnBirths. It
// reads the trace by itself, and keeps only the stacks that were asked for.
//
// A trace without stacks gives its calls, which have no lines, or else just the site.
class QTR_API Stacks {
 public:
  // The trace must outlive it.
  explicit Stacks(const TraceReader& trace);
  ~Stacks();

  // Takes objects in order of birth. Those with one site and the same callers get the same number,
  // and a new one is size().
  absl::StatusOr<uint32_t> Of(const Object& object);

  uint32_t size() const;
  uint32_t SiteOf(uint32_t stack) const;
  // Innermost first, without the allocating frame.
  std::vector<CallSite> CallersOf(uint32_t stack) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace qtrtrace
