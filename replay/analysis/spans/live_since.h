#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace qtrtrace {

// What a series of births and deaths adds to the live heap.
struct LiveChange {
  int64_t objects = 0;
  int64_t bytes = 0;
  int64_t peak_bytes = 0;  // The most that it had added at any time.

  static LiveChange OfBirth(int64_t size) { return {1, size, size}; }
  static LiveChange OfDeath(int64_t size) { return {-1, -size, 0}; }

  void Append(const LiveChange& later) {
    peak_bytes = std::max(peak_bytes, bytes + later.peak_bytes);
    objects += later.objects;
    bytes += later.bytes;
  }
};

// For each of some rising moments, what has been born since and is alive, and its peak. An object
// concerns all moments before its birth, so a segment tree keeps deep nesting from costing a step
// a level. Changes in a row that concern the same moments reach the tree as one.
class LiveSince {
 public:
  explicit LiveSince(size_t moments) : leaves_(std::bit_ceil(moments)), tree_(2 * leaves_) {}

  // The change concerns the first `moments` moments.
  void Add(size_t moments, const LiveChange& change) {
    if (moments != pending_moments_) Flush();
    pending_moments_ = moments;
    pending_.Append(change);
  }

  LiveChange Of(size_t moment) const {
    LiveChange total;
    for (size_t node = leaves_ + moment; node != 0; node /= 2) total.Append(tree_[node]);
    if (moment < pending_moments_) total.Append(pending_);
    return total;
  }

 private:
  void Flush() {
    const LiveChange change = std::exchange(pending_, {});
    if (pending_moments_ == leaves_) return tree_[1].Append(change);
    for (size_t node = 1, width = leaves_, left = pending_moments_; left != 0;) {
      const LiveChange earlier = std::exchange(tree_[node], {});
      node *= 2;
      width /= 2;
      tree_[node].Append(earlier);
      tree_[node + 1].Append(earlier);
      if (left < width) continue;
      tree_[node++].Append(change);
      left -= width;
    }
  }

  size_t leaves_;
  std::vector<LiveChange> tree_;  // A node's change follows those of the nodes below it.
  size_t pending_moments_ = 0;
  LiveChange pending_;
};

}  // namespace qtrtrace
