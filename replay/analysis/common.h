// The options and small parts that the analyses share.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "qtrtrace/command.h"
#include "replay/table/columns.h"

namespace qtrtrace {

// Null if the whole is 0.
inline std::optional<double> Percent(double part, double whole) {
  return whole == 0 ? std::nullopt : std::optional(100 * part / whole);
}

// `count` values, evenly spaced from `first` to `last`.
std::vector<uint64_t> EvenlySpaced(uint64_t first, uint64_t last, size_t count);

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

// How many rows of a ranked table to write.
struct RowLimit {
  static Option option();
  static RowLimit Of(const CommandContext& context);

  // Drops the rest, with a note if the user did not ask for that.
  void Apply(std::vector<uint32_t>& all, TableSink& sink) const;

  size_t rows = SIZE_MAX;
  bool is_default = false;
};

// How many groups a command with several rows a group gives.
Option GroupLimitOption();
size_t GroupLimit(const CommandContext& context);

// The --by option of a command; the first choice is the default.
Option ByOption(std::string help, std::vector<std::string> choices);
// The --at option, for Locate.
Option AtOption(const std::string& help, OptionValue default_value);

// Data of an observer's own about each live object.
template <typename T>
class PerObject {
 public:
  T& operator[](ObjectIndex object) {
    if (object >= values_.size()) [[unlikely]]
      values_.resize(size_t{object} * 5 / 4 + 1024);
    return values_[object];
  }

 private:
  std::vector<T> values_;
};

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
