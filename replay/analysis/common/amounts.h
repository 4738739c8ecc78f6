// Counting, ranking and spacing.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "qtrtrace/lifetime.h"

namespace qtrtrace {

// Null if the whole is 0.
inline std::optional<double> Percent(double part, double whole) {
  return whole == 0 ? std::nullopt : std::optional(100 * part / whole);
}

// `count` values, evenly spaced from `first` to `last`.
inline std::vector<uint64_t> EvenlySpaced(uint64_t first, uint64_t last, size_t count) {
  const uint64_t steps = std::max<size_t>(count, 2) - 1;
  const uint64_t span = last - first;
  std::vector<uint64_t> values;
  for (uint64_t i = 0; i < count; ++i) {
    values.push_back(first + span / steps * i + span % steps * i / steps);
  }
  return values;
}

// Whether the object is older than the trace. It counts as live, but not as allocated.
inline bool IsInitial(const Definitions& definitions, const Object& object) {
  return definitions.sites[object.site].origin == Origin::kInitial;
}

struct Amount {
  uint64_t objects = 0;
  uint64_t bytes = 0;

  void Add(uint64_t size) {
    ++objects;
    bytes += size;
  }
  Amount& operator+=(const Amount& other) {
    objects += other.objects;
    bytes += other.bytes;
    return *this;
  }
};

// The indices below `count` that `keep` accepts, by falling `weight`; equals stay in order.
template <typename Weight, typename Keep>
std::vector<uint32_t> Rank(size_t count, Weight weight, Keep keep) {
  std::vector<uint32_t> order;
  for (uint32_t i = 0; i < count; ++i) {
    if (keep(i)) order.push_back(i);
  }
  std::ranges::stable_sort(order, std::greater(), weight);
  return order;
}

// The same for those whose weight is not 0.
template <typename Weight>
std::vector<uint32_t> Rank(size_t count, Weight weight) {
  return Rank(count, weight, [&](uint32_t i) { return weight(i) != 0; });
}

}  // namespace qtrtrace
