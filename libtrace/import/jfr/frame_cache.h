#pragma once

#include <algorithm>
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
  void Clear() {
    entries_.assign(size_t{1} << kIndexBits, {});
    last_bytes_ = {};
  }

  // Stores what `read(cursor)` has made or now makes of each frame in `bytes`, which holds just
  // these frames, of `varints` numbers each. `cursor` is at their start, and may reach beyond them.
  // Call Clear first, and when frames change meaning.
  template <typename Read>
  void ReadAll(Cursor& cursor, std::string_view bytes, size_t varints, std::span<uint32_t> frames,
               Read read) {
    // A stack's outer frames, which come last, are mostly those of the stack before.
    const char* const shared = bytes.end() - CommonEnding(bytes, last_bytes_);
    const auto is_shared = [shared](const char* at) { return at > shared && (at[-1] & 0x80) == 0; };
    auto frame = frames.begin();
    while (frame != frames.end() && !is_shared(cursor.position())) {
      const char* const block = cursor.position();
      uint64_t ends = cursor.remaining() >= kVarintBlockBytes + kKeyBytes ? VarintEnds(block) : 0;
      size_t begin = 0;
      for (; frame != frames.end() && !is_shared(block + begin); ++frame, ends &= ends - 1) {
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
    std::copy(last_frames_.end() - (frames.end() - frame), last_frames_.end(), frame);
    last_bytes_ = bytes;
    last_frames_.assign(frames.begin(), frames.end());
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

  static size_t CommonEnding(std::string_view left, std::string_view right) {
    size_t size = 0;
    for (; size + 8 <= std::min(left.size(), right.size()); size += 8) {
      const uint64_t differences =
          LoadWord(left.end() - size - 8) ^ LoadWord(right.end() - size - 8);
      if (differences != 0) return size + std::countl_zero(differences) / 8;
    }
    return size;
  }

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
  std::string_view last_bytes_;
  std::vector<uint32_t> last_frames_;
};

}  // namespace qtrtrace::import::jfr
