#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

namespace qtrtrace {

// Puts births and deaths into one order of time. Add them as a ReplayObserver receives them, each
// with only the data that you need, and drain at each watermark.
template <typename Item>
class LifeOrder {
 public:
  void AddBirth(uint64_t event, Item item) { births_.push_back({event, std::move(item)}); }
  void AddDeath(uint64_t event, Item item) { deaths_.push_back({event, std::move(item)}); }

  // Calls on_birth(event, item) and on_death(event, item). At one event, the birth comes first.
  template <typename OnBirth, typename OnDeath>
  void Drain(OnBirth on_birth, OnDeath on_death) {
    const auto earlier = [](const Entry& a, const Entry& b) { return a.event < b.event; };
    const auto late = std::is_sorted_until(deaths_.begin(), deaths_.end(), earlier);
    std::inplace_merge(deaths_.begin(), late, deaths_.end(), earlier);
    auto death = deaths_.begin();
    for (Entry& birth : births_) {
      for (; death != deaths_.end() && death->event < birth.event; ++death) {
        on_death(death->event, death->item);
      }
      on_birth(birth.event, birth.item);
    }
    for (; death != deaths_.end(); ++death) on_death(death->event, death->item);
    births_.clear();
    deaths_.clear();
  }

 private:
  struct Entry {
    uint64_t event;
    Item item;
  };
  std::vector<Entry> births_;
  std::vector<Entry> deaths_;
};

}  // namespace qtrtrace
