#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "qtrtrace/api.h"
#include "qtrtrace/lifetime.h"
#include "qtrtrace/trace_reader.h"

namespace qtrtrace {

// Turns the handles in events into the ids that results show, without a replay. Thread-safe.
class QTR_API ObjectIds {
 public:
  // Reads all the events once.
  static absl::StatusOr<ObjectIds> Read(const TraceReader& trace);

  // The object that the event at `position` means by `handle`.
  ObjectId Of(Handle handle, uint64_t position) const {
    return epochs_.empty() ? handle : Find(handle, position);
  }

 private:
  struct Range {
    Handle first;
    Handle last;
  };
  // From one kRecycle event to the next. Within it, a handle names one object.
  struct Epoch {
    uint64_t start;
    std::vector<Range> births;  // Ascending.
  };

  ObjectId Find(Handle handle, uint64_t position) const;

  std::vector<Epoch> epochs_;
};

}  // namespace qtrtrace
