#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "qtrtrace/events.h"

namespace qtrtrace {

// A bitmap over handles whose memory follows its members. Words in recent use sit in a
// direct-mapped cache, so that only a miss costs a hash lookup.
class HandleSet {
 public:
  // Returns whether the handle is new.
  bool Insert(Handle handle) {
    uint64_t& bits = WordOf(handle);
    const bool added = (bits >> (handle % 64) & 1) == 0;
    bits |= uint64_t{1} << (handle % 64);
    return added;
  }

  bool Contains(Handle handle) { return (WordOf(handle) >> (handle % 64) & 1) != 0; }
  void Erase(Handle handle) { WordOf(handle) &= ~(uint64_t{1} << (handle % 64)); }

 private:
  struct Word {
    uint64_t bits = 0;
    uint32_t number = UINT32_MAX;
  };
  static constexpr size_t kCachedWords = size_t{1} << 17;

  uint64_t& WordOf(Handle handle) {
    Word& word = cache_[handle / 64 % kCachedWords];
    if (word.number != handle / 64) [[unlikely]]
      Exchange(word, handle / 64);
    return word.bits;
  }

  [[gnu::noinline]] void Exchange(Word& word, uint32_t number) {
    if (word.bits != 0) evicted_.emplace(word.number, word.bits);
    const auto found = evicted_.extract(number);
    word = {found.empty() ? 0 : found.mapped(), number};
  }

  std::vector<Word> cache_ = std::vector<Word>(kCachedWords);
  absl::flat_hash_map<uint32_t, uint64_t> evicted_;
};

}  // namespace qtrtrace
