#include "recorder/probes/shared_memory.h"

#include <algorithm>
#include <cerrno>
#include <system_error>

#include "libtrace/platform/memory.h"

namespace qtrtrace::agent {

SharedTables& SharedTables::Map() {
  void* memory = ReservePages(sizeof(SharedTables));
  if (memory == nullptr) {
    throw std::system_error(errno, std::generic_category(), "cannot reserve address space");
  }
  return *static_cast<SharedTables*>(memory);
}

void SharedTables::ForgetResolutions(uint32_t location_count) {
  for (Pair& pair : pairs) pair.key_and_class.store(0, std::memory_order_relaxed);
  pair_count = 0;
  // The others say that a constant or a gap has been noted, which holds for good.
  for (std::atomic<uint64_t>& location : std::span(locations, location_count)) {
    if (location >> 32 != 0) location.store(0, std::memory_order_relaxed);
  }
}

void SharedTables::SetStale(Handle first, Handle limit, bool is_stale) {
  while (first < limit) {
    const uint32_t count = std::min(32 - first % 32, limit - first);
    const uint32_t bits = UINT32_MAX >> (32 - count) << first % 32;
    std::atomic<uint32_t>& word = stale[first / 32];
    // A page that is only read takes no memory.
    if ((word & bits) != (is_stale ? bits : 0)) is_stale ? word |= bits : word &= ~bits;
    first += count;
  }
}

void SharedTables::AddPair(uint32_t key, Hash class_object, uint32_t value) {
  if (pair_count >= kPairCount / 4 * 3) return;
  const uint64_t wanted = uint64_t{key} << 32 | class_object;
  for (auto index = static_cast<uint32_t>(wanted * kPairMultiplier >> 32);; ++index) {
    Pair& pair = pairs[index % kPairCount];
    const uint64_t found = pair.key_and_class.load(std::memory_order_relaxed);
    if (found == wanted) return;
    if (found != 0) continue;
    pair.value = value;
    pair.key_and_class.store(wanted, std::memory_order_release);
    ++pair_count;
    return;
  }
}

}  // namespace qtrtrace::agent
