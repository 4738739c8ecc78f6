#include "libtrace/platform/memory.h"

#include <sys/mman.h>

namespace qtrtrace {
namespace {

void* NullIfFailed(void* pages) { return pages == MAP_FAILED ? nullptr : pages; }

}  // namespace

void* ReservePages(size_t bytes) {
  return NullIfFailed(mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0));
}

void* GrowPages(void* pages, size_t old_bytes, size_t new_bytes) {
  return NullIfFailed(mremap(pages, old_bytes, new_bytes, MREMAP_MAYMOVE));
}

void PreferHugePages(void* pages, size_t bytes) { madvise(pages, bytes, MADV_HUGEPAGE); }

void AvoidHugePages(void* pages, size_t bytes) { madvise(pages, bytes, MADV_NOHUGEPAGE); }

void ClearPages(void* pages, size_t bytes) { madvise(pages, bytes, MADV_DONTNEED); }

void FreePages(void* pages, size_t bytes) { munmap(pages, bytes); }

}  // namespace qtrtrace
