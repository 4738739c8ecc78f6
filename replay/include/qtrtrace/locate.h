// Moments as users write them.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "absl/status/statusor.h"
#include "qtrtrace/api.h"
#include "qtrtrace/life_order.h"
#include "qtrtrace/replay.h"
#include "qtrtrace/window.h"

namespace qtrtrace {

inline constexpr std::string_view kMomentSyntax =
    "start, end, peak, oom, an event position, 50%, 1.5s, 200ms, 64MiB (allocated), tick:N, gc:N "
    "or mark:NAME[:N]";

// The position of the first event at which the moment has come; the number of events for `end` or
// a moment past it. `peak` costs a replay, and the other clocks a read of the events.
QTR_API absl::StatusOr<uint64_t> Locate(const TraceReader& trace, std::string_view moment,
                                        const Progress& progress = {},
                                        ReplayCache* cache = nullptr);

// In a trace that starts late, the position that follows the announcement of the initial heap.
// Otherwise 0.
QTR_API absl::StatusOr<uint64_t> LocateLateStart(const TraceReader& trace,
                                                 const Progress& progress = {});

// A size as in a moment, such as `64MiB`, or a plain number of bytes.
QTR_API std::optional<uint64_t> ParseBytes(std::string_view size);

// Finds the first moment at which most bytes are live. An object counts at the event of its birth
// but not at that of its death. If its fate is unknown, it counts while the events show it alive.
class QTR_API PeakFinder final : public ReplayObserver {
 public:
  PeakFinder() = default;
  // Counts only the window's objects.
  explicit PeakFinder(Window window)
      : window_(std::move(window)), peak_event_(window_.Bounds().begin.event) {}

  absl::Status OnBirths(std::span<const Object> births) override;
  absl::Status OnDeaths(std::span<const Death> deaths) override;
  absl::Status OnWatermark(const Moment& moment) override;

  uint64_t peak_bytes() const { return peak_bytes_; }
  uint64_t peak_event() const { return peak_event_; }

 private:
  Window window_;
  LifeOrder<uint64_t> sizes_;
  uint64_t live_bytes_ = 0;
  uint64_t peak_bytes_ = 0;
  uint64_t peak_event_ = 0;
};

}  // namespace qtrtrace
