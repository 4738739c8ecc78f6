#pragma once

#include <cstdint>
#include <vector>

#include "qtrtrace/api.h"
#include "qtrtrace/event_batch.h"

namespace qtrtrace {

// Converts between event positions and nanoseconds since the start of the run, by interpolating a
// trace's time samples. Past about a quarter of a million samples it thins them evenly.
class QTR_API WallClock {
 public:
  // Add batches in any order, then call Finish before asking anything.
  void Add(const EventBatch& batch);
  void Finish();

  bool empty() const { return samples_.empty(); }
  // 0 if the trace has no samples. A binary search.
  uint64_t NanosAt(uint64_t event) const;
  // The first position whose time is at least `nanos`; UINT64_MAX if there is none.
  uint64_t EventAt(uint64_t nanos) const;

 private:
  struct Sample {
    uint64_t event = 0;
    uint64_t nanos = 0;
  };
  std::vector<Sample> samples_;
  uint64_t stride_ = 1;  // One sample in so many is kept.
  uint64_t seen_ = 0;
  Sample latest_;
};

}  // namespace qtrtrace
