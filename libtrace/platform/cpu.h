// What the recorder assumes of the processor.
#pragma once

#if !defined(__x86_64__)
#error "Probes publish records with plain stores, which takes x86-64's memory order."
#endif

namespace qtrtrace {

inline constexpr int kCacheLineBytes = 64;

// For each turn of a loop that waits for another core.
inline void SpinPause() { __builtin_ia32_pause(); }

}  // namespace qtrtrace
