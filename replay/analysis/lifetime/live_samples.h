#pragma once

#include <cstdint>
#include <vector>

#include "qtrtrace/lifetime.h"
#include "replay/analysis/common/amounts.h"

namespace qtrtrace {

// Counts what is alive at some moments, by group. Objects may come in any order, and one that is
// born and dies between two moments costs two comparisons.
class LiveSamples {
 public:
  LiveSamples() = default;
  // The moments are rising values of one counter.
  LiveSamples(uint64_t Moment::* counter, std::vector<uint64_t> moments, uint32_t group_count);

  // The object counts at the moments from its birth on until it is known to have died.
  void Add(uint32_t group, const Death& death) {
    const uint64_t born = death.object.birth.*counter_;
    const uint64_t died = death.fate == Fate::kDied ? death.at.*counter_ : UINT64_MAX;
    if (born < gap_first_ || died > gap_last_) AddSpanning(group, born, died, death.object.size);
  }

  // An amount for each moment; empty if nothing of the group was alive at any.
  std::vector<Amount> Of(uint32_t group) const;

 private:
  void AddSpanning(uint32_t group, uint64_t born, uint64_t died, uint64_t size);

  uint64_t Moment::* counter_ = &Moment::bytes;
  std::vector<uint64_t> moments_;
  // The stretch between two moments in which an object last died.
  uint64_t gap_first_ = UINT64_MAX;
  uint64_t gap_last_ = 0;
  std::vector<std::vector<Amount>> changes_;  // By group and moment, modulo 2^64.
};

}  // namespace qtrtrace
