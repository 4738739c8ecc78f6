#include "replay/analysis/lifetime/live_samples.h"

#include <algorithm>
#include <utility>

namespace qtrtrace {

LiveSamples::LiveSamples(std::vector<uint64_t> moments) : moments_(std::move(moments)) {}

void LiveSamples::AddSpanning(uint32_t group, uint64_t born, uint64_t died, uint64_t size) {
  const size_t first = std::ranges::lower_bound(moments_, born) - moments_.begin();
  const size_t end = std::ranges::lower_bound(moments_, died) - moments_.begin();
  gap_first_ = end == 0 ? 0 : moments_[end - 1] + 1;
  gap_last_ = end == moments_.size() ? UINT64_MAX : moments_[end];
  if (first >= end) return;
  if (group >= changes_.size()) changes_.resize(size_t{group} + 1);
  std::vector<Amount>& changes = changes_[group];
  changes.resize(moments_.size() + 1);
  changes[first].Add(size);
  --changes[end].objects;
  changes[end].bytes -= size;
}

std::vector<Amount> LiveSamples::Of(uint32_t group) const {
  if (group >= changes_.size() || changes_[group].empty()) return {};
  std::vector<Amount> live = changes_[group];
  live.pop_back();
  for (size_t i = 1; i < live.size(); ++i) live[i] += live[i - 1];
  return live;
}

}  // namespace qtrtrace
