#pragma once

#include <cstdint>
#include <vector>

#include "replay/analysis/common/amounts.h"

namespace qtrtrace {

// Counts what is alive at some moments, by group. Objects may come in any order, and one that is
// born and dies between two moments costs two comparisons.
class LiveSamples {
 public:
  LiveSamples() = default;
  // The moments are rising values of one counter.
  explicit LiveSamples(std::vector<uint64_t> moments);

  // The object counts at the moments from `born` on and before `died`.
  void Add(uint32_t group, uint64_t born, uint64_t died, uint64_t size) {
    if (born < gap_first_ || died > gap_last_) AddSpanning(group, born, died, size);
  }

  // An amount for each moment; empty if nothing of the group was alive at any.
  std::vector<Amount> Of(uint32_t group) const;

 private:
  void AddSpanning(uint32_t group, uint64_t born, uint64_t died, uint64_t size);

  std::vector<uint64_t> moments_;
  // The stretch between two moments in which an object last died.
  uint64_t gap_first_ = UINT64_MAX;
  uint64_t gap_last_ = 0;
  std::vector<std::vector<Amount>> changes_;  // By group and moment, modulo 2^64.
};

}  // namespace qtrtrace
