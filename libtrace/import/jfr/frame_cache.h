#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "libtrace/import/jfr/cursor.h"

namespace qtrtrace::import::jfr {

// Stacks repeat the same few thousand frames millions of times. This knows a frame by its bytes,
// which spares decoding them and looking up its method.
class FrameCache {
 public:
  void Clear() { entries_.assign(size_t{1} << kIndexBits, {}); }

  // Consumes frames of `varints` numbers each, and stores what `read(cursor)` has made or now makes
  // of each. With no `varints` it always reads. Call Clear first, and when frames change meaning.
  template <typename Read>
  void ReadAll(Cursor& cursor, size_t varints, std::span<uint32_t> frames, Read read) {
    for (auto frame = frames.begin(); frame != frames.end();) {
      const char* const block = cursor.position();
      const bool has_room = varints > 0 && cursor.remaining() >= kVarintBlockBytes + kKeyBytes;
      uint64_t ends = has_room ? VarintEnds(block) : 0;
      size_t begin = 0;
      for (; frame != frames.end(); ++frame, ends &= ends - 1) {
        for (size_t i = 1; i < varints; ++i) ends &= ends - 1;
        if (ends == 0) break;
        const size_t size = std::countr_zero(ends) + 1 - begin;
        if (size > kKeyBytes) break;
        *frame = Find({block + begin, size}, read);
        begin += size;
      }
      cursor.Bytes(begin);
      if (begin == 0) *frame++ = read(cursor);
    }
  }

 private:
  static constexpr size_t kKeyBytes = 16;
  static constexpr int kIndexBits = 15;

  // By size: the bits of that many bytes in two words.
  static constexpr auto kMasks = [] {
    std::array<std::array<uint64_t, 2>, kKeyBytes + 1> masks{};
    for (size_t size = 1; size <= kKeyBytes; ++size) {
      masks[size] = masks[size - 1];
      masks[size][(size - 1) / 8] |= uint64_t{0xFF} << (size - 1) % 8 * 8;
    }
    return masks;
  }();

  // Whole varints never differ only by zeros at their end, so the padded bytes identify them.
  struct Entry {
    uint64_t low = UINT64_MAX;
    uint64_t high = UINT64_MAX;
    uint32_t frame = 0;
  };

  template <typename Read>
  uint32_t Find(std::string_view bytes, Read read) {
    const uint64_t low = LoadWord(bytes.data()) & kMasks[bytes.size()][0];
    const uint64_t high = LoadWord(bytes.data() + 8) & kMasks[bytes.size()][1];
    Entry& entry = entries_[(low ^ std::rotl(high, 5)) * 0x9E3779B97F4A7C15 >> (64 - kIndexBits)];
    if (entry.low != low || entry.high != high) [[unlikely]] {
      Cursor cursor(bytes, true);
      entry = {low, high, read(cursor)};
    }
    return entry.frame;
  }

  std::vector<Entry> entries_;
};

}  // namespace qtrtrace::import::jfr
