#include "replay/analysis/lifetime/histogram.h"

#include <cmath>
#include <numeric>

namespace qtrtrace {

void LogHistogram::Widen(size_t bucket) {
  if (counts_.empty()) first_bucket_ = bucket;
  const size_t first = std::min(bucket, first_bucket_);
  std::vector<uint64_t> wider(std::max(bucket + 1, first_bucket_ + counts_.size()) - first);
  std::ranges::copy(counts_, &wider[first_bucket_ - first]);
  counts_ = std::move(wider);
  first_bucket_ = first;
}

std::optional<uint64_t> LogHistogram::Quantile(double share) const {
  const uint64_t total = std::reduce(counts_.begin(), counts_.end());
  const auto rank = static_cast<uint64_t>(std::ceil(share * static_cast<double>(total)));
  uint64_t seen = 0;
  for (size_t bucket = first_bucket_; bucket < first_bucket_ + counts_.size(); ++bucket) {
    seen += counts_[bucket - first_bucket_];
    if (seen == 0 || seen < rank) continue;
    const uint64_t middle = StartOf(bucket) + (uint64_t{1} << ShiftOf(bucket)) / 2;
    return std::clamp(middle, least_, greatest_);
  }
  return std::nullopt;
}

std::vector<uint64_t> LogHistogram::PowersOfTwo() const {
  std::vector<uint64_t> powers;
  for (size_t bucket = first_bucket_; bucket < first_bucket_ + counts_.size(); ++bucket) {
    powers.resize(std::bit_width(StartOf(bucket)) + 1);
    powers.back() += counts_[bucket - first_bucket_];
  }
  return powers;
}

}  // namespace qtrtrace
