#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>
#include <vector>

namespace qtrtrace {

// Counts values in buckets an eighth of a power of two wide, so its size does not depend on how
// many it has seen.
class LogHistogram {
 public:
  void Add(uint64_t value) {
    const size_t bucket = BucketOf(value);
    if (bucket - first_bucket_ >= counts_.size()) Widen(bucket);
    ++counts_[bucket - first_bucket_];
    least_ = std::min(least_, value);
    greatest_ = std::max(greatest_, value);
  }

  // The value that this share of the values does not exceed, within 6.25%; exact below 16.
  std::optional<uint64_t> Quantile(double share) const;

  // Exact counts by std::bit_width of the value: 0, 1, 2 to 3, 4 to 7, ... up to the last in use.
  std::vector<uint64_t> PowersOfTwo() const;

 private:
  static constexpr int kFractionBits = 3;

  static size_t BucketOf(uint64_t value) {
    const int shift = std::max(static_cast<int>(std::bit_width(value)) - kFractionBits - 1, 0);
    return (static_cast<size_t>(shift) << kFractionBits) + (value >> shift);
  }
  static int ShiftOf(size_t bucket) {
    return std::max(static_cast<int>(bucket >> kFractionBits) - 1, 0);
  }
  static uint64_t StartOf(size_t bucket) {
    const int shift = ShiftOf(bucket);
    return (bucket - (static_cast<size_t>(shift) << kFractionBits)) << shift;
  }

  void Widen(size_t bucket);

  // Most sites have few values, and those alike.
  size_t first_bucket_ = 0;
  std::vector<uint64_t> counts_;
  uint64_t least_ = UINT64_MAX;
  uint64_t greatest_ = 0;
};

}  // namespace qtrtrace
