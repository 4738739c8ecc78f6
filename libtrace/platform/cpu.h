// What the recorder assumes of the processor.
#pragma once

#if !defined(__x86_64__)
#error "Probes publish records with plain stores, which takes x86-64's memory order."
#endif

// Before a function whose loops gain from wide vectors: also compiles it for processors that have
// them.
#if defined(__clang__)
#define QTR_WIDE_VECTORS  // ThreadSanitizer is not ready yet when the loader chooses.
#else
#define QTR_WIDE_VECTORS [[gnu::target_clones("avx2", "default")]]
#endif

namespace qtrtrace {

inline constexpr int kCacheLineBytes = 64;

// For each turn of a loop that waits for another core.
inline void SpinPause() { __builtin_ia32_pause(); }

}  // namespace qtrtrace
