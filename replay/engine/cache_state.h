#pragma once

#include <cstdint>
#include <memory>
#include <utility>

#include "absl/status/statusor.h"
#include "qtrtrace/replay.h"
#include "qtrtrace/status_macros.h"
#include "replay/engine/foresight/foresight.h"

namespace qtrtrace {

struct ReplayCache::State {
  // Reads the trace unless the cache has done so. Valid until the cache is given another trace.
  static absl::StatusOr<const Foresight*> Get(ReplayCache& cache, const TraceReader& trace,
                                              const Progress& progress) {
    if (cache.state_ == nullptr || cache.state_->reader_id != trace.id()) {
      QTR_ASSIGN_OR_RETURN(Foresight foresight, LookAhead(trace, progress));
      cache.state_ = std::make_shared<const State>(State{trace.id(), std::move(foresight)});
    }
    return &cache.state_->foresight;
  }

  uint64_t reader_id;
  Foresight foresight;
};

}  // namespace qtrtrace
