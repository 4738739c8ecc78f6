#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>

namespace qtrtrace::import::jfr {

// Eight bytes, the first in the lowest bits.
inline uint64_t LoadWord(const char* bytes) {
  uint64_t word = 0;
  std::memcpy(&word, bytes, sizeof word);
  return word;
}

inline constexpr size_t kVarintBlockBytes = 64;

// A bit for each byte of a block that ends a varint. 0 if one has nine bytes, since the top bit of
// the ninth says nothing. The block must start with a varint.
inline uint64_t VarintEnds(const char* block) {
  uint64_t continued = 0;
#pragma GCC unroll 8
  for (size_t byte = 0; byte < kVarintBlockBytes; byte += 8) {
    continued |= (LoadWord(block + byte) & 0x8080808080808080) * 0x0002040810204081 >> 56 << byte;
  }
  uint64_t runs = continued & continued >> 1;
  runs &= runs >> 2;
  return (runs & runs >> 4) != 0 ? 0 : ~continued;
}

// Reads JFR's numbers from a range of bytes. Reading past the end yields zeros and marks the cursor
// as failed, so that callers need check only once a record.
class Cursor {
 public:
  Cursor(std::string_view bytes, bool compressed)
      : at_(bytes.data()), end_(bytes.data() + bytes.size()), compressed_(compressed) {}

  // Big-endian, and not sign-extended.
  uint64_t Fixed(size_t width) {
    uint64_t value = 0;
    for (const char byte : Bytes(width)) value = value << 8 | static_cast<uint8_t>(byte);
    return value;
  }

  // Seven bits a byte, low group first. The ninth byte has eight.
  uint64_t Varint() {
    uint64_t value = 0;
    for (int shift = 0; at_ != end_; shift += 7) {
      const uint64_t byte = static_cast<uint8_t>(*at_++);
      if (byte < 0x80 || shift == 56) return value | byte << shift;
      value |= (byte & 0x7F) << shift;
    }
    Fail();
    return 0;
  }

  // Stacks are most of a recording, and their pool has no lengths, so this counts by the block.
  void SkipVarints(uint64_t count) {
    while (count > 0 && !failed_) {
      uint64_t ends = remaining() >= kVarintBlockBytes ? VarintEnds(at_) : 0;
      if (ends == 0) {
        Varint();
        --count;
      } else if (const auto whole = static_cast<uint64_t>(std::popcount(ends)); whole <= count) {
        at_ += std::bit_width(ends);
        count -= whole;
      } else {
        while (--count > 0) ends &= ends - 1;
        at_ += std::countr_zero(ends) + 1;
      }
    }
  }

  // A short, char, int or long, in the chunk's encoding.
  uint64_t Integer(size_t width) { return compressed_ ? Varint() : Fixed(width); }

  // A number of things that each take at least one of the bytes that are left.
  uint32_t Count() {
    const auto count = static_cast<uint32_t>(Integer(4));
    if (count <= remaining()) return count;
    Fail();
    return 0;
  }

  std::string_view Bytes(size_t count) {
    if (count > remaining()) {
      Fail();
      return {};
    }
    at_ += count;
    return {at_ - count, count};
  }

  void Fail() {
    at_ = end_;
    failed_ = true;
  }

  bool failed() const { return failed_; }
  bool compressed() const { return compressed_; }
  const char* position() const { return at_; }
  size_t remaining() const { return static_cast<size_t>(end_ - at_); }

 private:
  const char* at_;
  const char* end_;
  bool compressed_;
  bool failed_ = false;
};

}  // namespace qtrtrace::import::jfr
