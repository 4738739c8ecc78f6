// The objects column as one byte an entry. Young objects are counted back from the next birth and
// old ones named by a place in a small cache, so that each turn of a loop gives the same bytes and
// zstd finds long matches. docs/format.md specifies the codes.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>

#include "qtrtrace/events.h"

namespace qtrtrace {

// The loops branch only on a literal: the other codes are too irregular to predict.
class HandleCodec {
 public:
  HandleCodec() {
    for (uint32_t code = 0; code < kLiteral; ++code) table_[code] = -code;
  }

  // Sets the handle that the next birth is expected to have.
  void MoveFrontier(Handle frontier) { frontier_ = frontier; }

  // Both columns need room for an entry a handle. Returns the end of the literals.
  Handle* Encode(std::span<const Handle> handles, uint8_t* __restrict codes,
                 Handle* __restrict literals) {
    Handle frontier = frontier_;
#pragma GCC unroll 4
    for (const Handle handle : handles) {
      const uint32_t distance = frontier - handle;
      const uint32_t place = PlaceOf(handle);
      const uint32_t far = MaskIf(distance >= kLiteral);
      uint32_t code = distance ^ ((distance ^ place) & far);
      if (((table_[place] ^ handle) & far) != 0) [[unlikely]] {
        table_[place] = *literals++ = handle;
        code = kLiteral;
      }
      *codes++ = code;
      frontier += distance == 0;
    }
    frontier_ = frontier;
    return literals;
  }

  // Takes what it uses from the front of `literals`. False if they run out.
  bool Decode(std::span<const uint8_t> codes, std::span<const Handle>& literals,
              Handle* __restrict handles) {
    Handle frontier = frontier_;
#pragma GCC unroll 4
    for (const uint32_t code : codes) {
      if (code == kLiteral) [[unlikely]] {
        if (literals.empty()) return false;
        table_[PlaceOf(literals.front())] = *handles++ = literals.front();
        literals = literals.subspan(1);
        continue;
      }
      *handles++ = table_[code] + (frontier & (code / kFirstPlace - 1));
      frontier += code == 0;
    }
    frontier_ = frontier;
    return true;
  }

 private:
  // Codes below this count back from the frontier, and those above it are places in the cache.
  static constexpr uint32_t kLiteral = 127;
  static constexpr uint32_t kFirstPlace = 128;

  static uint32_t PlaceOf(Handle handle) { return kFirstPlace | handle % kFirstPlace; }
  static uint32_t MaskIf(bool condition) { return -static_cast<uint32_t>(condition); }

  Handle frontier_ = 0;
  std::array<Handle, 256> table_{};  // By code: minus the distance, or the cached handle.
};

}  // namespace qtrtrace
