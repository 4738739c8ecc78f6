#pragma once

#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "qtrtrace/definitions.h"

namespace qtrtrace {

// Numbers the distinct pairs of a small index and a key from 0. The same key tends to follow the
// same index, so that case takes no hash lookup.
template <typename Key>
class PairNumbering {
 public:
  using Pair = std::pair<uint32_t, Key>;

  // A new pair gets the number pairs().size().
  uint32_t Number(uint32_t index, const Key& key) {
    if (index >= latest_.size()) [[unlikely]]
      latest_.resize(size_t{index} + 1);
    Latest& latest = latest_[index];
    if (latest.number != kNoIndex && latest.key == key) return latest.number;
    const auto [entry, is_new] = numbers_.try_emplace(Pair(index, key), pairs_.size());
    if (is_new) pairs_.emplace_back(index, key);
    latest = {key, entry->second};
    return entry->second;
  }

  const std::vector<Pair>& pairs() const { return pairs_; }

 private:
  struct Latest {
    Key key{};
    uint32_t number = kNoIndex;
  };
  std::vector<Latest> latest_;
  absl::flat_hash_map<Pair, uint32_t> numbers_;
  std::vector<Pair> pairs_;
};

}  // namespace qtrtrace
