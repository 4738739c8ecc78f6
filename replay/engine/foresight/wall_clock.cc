#include "qtrtrace/wall_clock.h"

#include <algorithm>
#include <cmath>
#include <tuple>

namespace qtrtrace {

void WallClock::Add(const EventBatch& batch) {
  constexpr size_t kMaxSamples = size_t{1} << 18;
  for (const TimeSample& time : batch.times) {
    const Sample sample{batch.first_event + time.event, time.nanos};
    if (sample.nanos >= latest_.nanos) latest_ = sample;
    if (seen_++ % stride_ == 0) samples_.push_back(sample);
    if (samples_.size() < kMaxSamples) continue;
    for (size_t i = 0; i < kMaxSamples / 2; ++i) samples_[i] = samples_[2 * i];
    samples_.resize(kMaxSamples / 2);
    stride_ *= 2;
  }
}

void WallClock::Finish() {
  if (stride_ > 1) samples_.push_back(latest_);
  std::ranges::sort(samples_, {}, [](const Sample& s) { return std::tuple(s.event, s.nanos); });
  for (size_t i = 1; i < samples_.size(); ++i) {
    samples_[i].nanos = std::max(samples_[i].nanos, samples_[i - 1].nanos);
  }
}

uint64_t WallClock::NanosAt(uint64_t event) const {
  if (samples_.empty()) return 0;
  const auto after = std::ranges::upper_bound(samples_, event, {}, &Sample::event);
  if (after == samples_.begin()) return after->nanos;
  const Sample& before = after[-1];
  if (after == samples_.end()) return before.nanos;
  const double share = static_cast<double>(event - before.event) / (after->event - before.event);
  return before.nanos + static_cast<uint64_t>(share * (after->nanos - before.nanos));
}

uint64_t WallClock::EventAt(uint64_t nanos) const {
  const auto after = std::ranges::lower_bound(samples_, nanos, {}, &Sample::nanos);
  if (after == samples_.end()) return UINT64_MAX;
  if (after == samples_.begin()) return 0;
  const Sample& before = after[-1];
  const double share = static_cast<double>(nanos - before.nanos) / (after->nanos - before.nanos);
  return before.event + static_cast<uint64_t>(std::ceil(share * (after->event - before.event)));
}

}  // namespace qtrtrace
