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

struct HashMix {
  static constexpr uint32_t kFirstFactor = 0x7feb352d;
  static constexpr uint32_t kSecondFactor = 0x046ca68b;
  static constexpr uint32_t kFirstInverse = 0x1d69e2a5;
  static constexpr uint32_t kSecondInverse = 0x43021123;
  static_assert((kFirstFactor * kFirstInverse & kHashMask) == 1);
  static_assert((kSecondFactor * kSecondInverse & kHashMask) == 1);

  // Its own inverse.
  static constexpr uint32_t Fold(uint32_t value) { return value ^ (value & kHashMask) >> 16; }
};

// Each mixes again for as long as it lands among the VM's own. QtrProbe.java has these two too.

constexpr Hash HashOfHandle(Handle value) {
  if (value < kFirstMixed) return value;
  do {
    value = HashMix::Fold(HashMix::Fold(value * HashMix::kFirstFactor) * HashMix::kSecondFactor) &
            kHashMask;
  } while (value < kFirstMixed);
  return value;
}

constexpr Handle HandleOfHash(Hash value) {
  if (value < kFirstMixed) return value;
  do {
    value = HashMix::Fold(HashMix::Fold(value) * HashMix::kSecondInverse) * HashMix::kFirstInverse &
            kHashMask;
  } while (value < kFirstMixed);
  return value;
}

}  // namespace qtrtrace::agent
