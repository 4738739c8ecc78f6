#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

#include "qtrtrace/command.h"
#include "qtrtrace/span_list.h"
#include "replay/analysis/common/amounts.h"

namespace qtrtrace {

// Whether the object counts in the spans that cover its birth.
inline bool IsAllocationOf(const CommandContext& context, const Object& object) {
  return context.filter.Has(object) && !IsInitial(context.definitions(), object);
}

// Sorts spans by whom they cover: a lane for each thread that has some, and one for all threads.
// A Lane is made from the spans and the ascending indices of its own.
template <typename Lane>
class Lanes {
 public:
  Lanes(std::span<const Span> spans, size_t threads) : lane_of_(threads + 1, kNoIndex) {
    std::vector<std::vector<uint32_t>> members(lane_of_.size());
    for (uint32_t i = 0; i < spans.size(); ++i) {
      members[spans[i].covers_all_threads ? threads : spans[i].thread].push_back(i);
    }
    for (size_t owner = 0; owner < members.size(); ++owner) {
      if (members[owner].empty()) continue;
      lane_of_[owner] = lanes_.size();
      lanes_.emplace_back(spans, std::move(members[owner]));
    }
  }

  // Visits the lanes that cover the thread: at most two.
  template <typename Visit>
  void ForThread(uint32_t thread, Visit visit) {
    for (const uint32_t lane : {lane_of_[thread], lane_of_.back()}) {
      if (lane != kNoIndex) visit(lanes_[lane]);
    }
  }
  bool Covers(uint32_t thread) const {
    return lane_of_[thread] != kNoIndex || lane_of_.back() != kNoIndex;
  }
  std::span<Lane> all() { return lanes_; }

 private:
  std::vector<uint32_t> lane_of_;  // By thread; the last is for all.
  std::vector<Lane> lanes_;
};

}  // namespace qtrtrace
