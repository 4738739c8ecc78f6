#include "replay/analysis/histogram.h"

#include <cmath>
#include <numeric>

namespace qtrtrace {

std::optional<uint64_t> LogHistogram::Quantile(double share) const {
  const uint64_t total = std::reduce(counts_.begin(), counts_.end());
  const auto rank = static_cast<uint64_t>(std::ceil(share * static_cast<double>(total)));
  uint64_t seen = 0;
  for (size_t bucket = 0; bucket < counts_.size(); ++bucket) {
    seen += counts_[bucket];
    if (seen == 0 || seen < rank) continue;
    const uint64_t middle = StartOf(bucket) + (uint64_t{1} << ShiftOf(bucket)) / 2;
    return std::clamp(middle, least_, greatest_);
  }
  return std::nullopt;
}

std::vector<uint64_t> LogHistogram::PowersOfTwo() const {
  std::vector<uint64_t> powers;
  for (size_t bucket = 0; bucket < counts_.size(); ++bucket) {
    powers.resize(std::bit_width(StartOf(bucket)) + 1);
    powers.back() += counts_[bucket];
  }
  return powers;
}

}  // namespace qtrtrace
