#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace qtrtrace {

// Has a value for every small number, such as an ObjectIndex, and makes room on first use.
template <typename T>
class GrowingArray {
 public:
  T& operator[](uint32_t index) {
    if (index >= values_.size()) [[unlikely]]
      values_.resize(size_t{index} * 5 / 4 + 1024);
    return values_[index];
  }

  T Get(uint32_t index) const { return index < values_.size() ? values_[index] : T(); }

 private:
  std::vector<T> values_;
};

}  // namespace qtrtrace
