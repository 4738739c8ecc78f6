#include "recorder/probes/shared_memory.h"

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
