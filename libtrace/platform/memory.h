// Address space that reads as zeros, and takes memory only where it is written.
#pragma once

#include <cstddef>

namespace qtrtrace {

inline constexpr size_t kPageBytes = 4096;

// These two return null if they fail, and set errno.
void* ReservePages(size_t bytes);
// Keeps the contents without copying them, at an address that may differ.
void* GrowPages(void* pages, size_t old_bytes, size_t new_bytes);

void PreferHugePages(void* pages, size_t bytes);
void AvoidHugePages(void* pages, size_t bytes);
void ClearPages(void* pages, size_t bytes);  // They read as zeros again.
void FreePages(void* pages, size_t bytes);

}  // namespace qtrtrace
