// Inside the JVM an object is known by its identity hash, and in the trace by its handle. Handles
// are consecutive, which compresses well; a hash is a reversible mix of one, so that the program's
// hash tables behave as they do with HotSpot's random hashes.
#pragma once

#include <cstdint>

#include "qtrtrace/events.h"

namespace qtrtrace::agent {

using Hash = uint32_t;

inline constexpr uint32_t kHashMask = (uint32_t{1} << 31) - 1;
// The VM counts up from 1 when it hashes an object by itself. Such a hash is its own handle.
inline constexpr uint32_t kFirstMixed = uint32_t{1} << 23;

inline constexpr uint32_t kMixFactor = 0x7feb352d;
inline constexpr uint32_t kMixInverse = 0x1d69e2a5;
static_assert((kMixFactor * kMixInverse & kHashMask) == 1);

// Its own inverse.
constexpr uint32_t Fold(uint32_t value) { return value ^ (value & kHashMask) >> 16; }

// With fewer than three rounds, the differences of neighbours' hashes do not pass for random.
constexpr uint32_t Mix(uint32_t value) {
  return Fold(Fold(Fold(value * kMixFactor) * kMixFactor) * kMixFactor) & kHashMask;
}
constexpr uint32_t Unmix(uint32_t value) {
  return Fold(Fold(Fold(value) * kMixInverse) * kMixInverse) * kMixInverse & kHashMask;
}

// Each mixes again for as long as it lands among the VM's own. QtrProbe.java has these two too.

constexpr Hash HashOfHandle(Handle value) {
  if (value < kFirstMixed) return value;
  do {
    value = Mix(value);
  } while (value < kFirstMixed);
  return value;
}

constexpr Handle HandleOfHash(Hash value) {
  if (value < kFirstMixed) return value;
  do {
    value = Unmix(value);
  } while (value < kFirstMixed);
  return value;
}

}  // namespace qtrtrace::agent
