#pragma once

#include <bit>
#include <cstdint>
#include <memory>

namespace qtrtrace::classfile {

// A set of local variable slots. The first 64, which is nearly always all, cost no allocation.
class LocalSet {
 public:
  LocalSet() = default;
  explicit LocalSet(uint32_t only_slot) { Add(only_slot); }
  LocalSet(const LocalSet& other) { *this = other; }
  LocalSet(LocalSet&&) = default;
  LocalSet& operator=(LocalSet&&) = default;
  LocalSet& operator=(const LocalSet& other) {
    low_ = other.low_;
    if (high_ || other.high_) [[unlikely]] {
      high_ = other.high_ ? std::make_unique<LocalSet>(*other.high_) : nullptr;
    }
    return *this;
  }

  bool empty() const { return low_ == 0 && !high_; }
  size_t size() const { return std::popcount(low_) + (high_ ? high_->size() : 0); }
  bool Has(uint32_t slot) const {
    return slot < kBits ? (low_ >> slot & 1) != 0 : high_ && high_->Has(slot - kBits);
  }
  void Set(uint32_t slot, bool present) {
    if (slot < kBits) {
      low_ = (low_ & ~(uint64_t{1} << slot)) | uint64_t{present} << slot;
    } else {
      High().Set(slot - kBits, present);
      Trim();
    }
  }
  void Add(uint32_t slot) { Set(slot, true); }
  void Remove(uint32_t slot) { Set(slot, false); }

  LocalSet& operator|=(const LocalSet& other) {
    return Combine(other, [](uint64_t a, uint64_t b) { return a | b; });
  }
  LocalSet& operator&=(const LocalSet& other) {
    return Combine(other, [](uint64_t a, uint64_t b) { return a & b; });
  }
  LocalSet& operator-=(const LocalSet& other) {
    return Combine(other, [](uint64_t a, uint64_t b) { return a & ~b; });
  }
  friend LocalSet operator|(LocalSet a, const LocalSet& b) { return std::move(a |= b); }
  friend LocalSet operator&(LocalSet a, const LocalSet& b) { return std::move(a &= b); }
  friend LocalSet operator-(LocalSet a, const LocalSet& b) { return std::move(a -= b); }

  bool operator==(const LocalSet& other) const {
    if (low_ != other.low_) return false;
    return high_ && other.high_ ? *high_ == *other.high_ : high_ == other.high_;
  }
  bool Includes(const LocalSet& other) const { return (other - *this).empty(); }

  // In ascending order.
  template <typename Visit>
  void ForEach(Visit visit) const {
    uint32_t base = 0;
    for (const LocalSet* part = this; part != nullptr; part = part->high_.get(), base += kBits) {
      for (uint64_t bits = part->low_; bits != 0; bits &= bits - 1) {
        visit(base + std::countr_zero(bits));
      }
    }
  }

  template <typename State>
  friend State AbslHashValue(State state, const LocalSet& set) {
    return State::combine(std::move(state), set.low_);
  }

 private:
  static constexpr uint32_t kBits = 64;

  LocalSet& High() {
    if (!high_) high_ = std::make_unique<LocalSet>();
    return *high_;
  }
  void Trim() {
    if (high_->empty()) high_.reset();
  }
  template <typename Operation>
  LocalSet& Combine(const LocalSet& other, Operation operation) {
    low_ = operation(low_, other.low_);
    if (high_ || other.high_) [[unlikely]]
      CombineHigh(other, operation);
    return *this;
  }
  template <typename Operation>
  [[gnu::noinline]] void CombineHigh(const LocalSet& other, Operation operation) {
    const LocalSet none;
    High().Combine(other.high_ ? *other.high_ : none, operation);
    Trim();
  }

  uint64_t low_ = 0;
  std::unique_ptr<LocalSet> high_;  // The slots from 64 on, less 64. Null if there are none.
};

}  // namespace qtrtrace::classfile
