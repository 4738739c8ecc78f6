// Describes the holders that were found to leak.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "replay/analysis/common/amounts.h"
#include "replay/analysis/leaks/census.h"
#include "replay/analysis/leaks/holders.h"

namespace qtrtrace {

// An object of a holder, or a piece of native memory that the object owns.
struct Holding {
  uint32_t holder = 0;
  uint32_t node = kNoIndex;  // kNoIndex if the owner has died.
  const Object* object = nullptr;
  uint64_t birth = 0;  // On the bytes clock.
  uint64_t bytes = 0;
  bool is_native = false;
};

// The last heap of the judged stretch.
struct LastHeap {
  // The holder of native memory whose owner has died.
  uint32_t nobody() const { return holders.size(); }

  // Of all that the filter lets count.
  template <typename Visit>
  void ForEachHolding(Visit visit) const {
    const std::vector<Object>& objects = named.graph().objects;
    for (uint32_t node = 0; node < objects.size(); ++node) {
      const Object& object = objects[node];
      if (holders.Of(node) == kNoIndex || !Counts(filter, object)) continue;
      visit(Holding{holders.Of(node), node, &object, object.birth.bytes, object.size});
    }
    for (const NativeMemory::Block& block : blocks) {
      const uint32_t holder = block.node == kNoIndex ? nobody() : holders.Of(block.node);
      if (holder == kNoIndex || !Counts(filter, block.owner)) continue;
      for (const NativeMemory::Piece& piece : block.pieces) {
        visit(Holding{holder, block.node, &block.owner, piece.birth, piece.bytes, true});
      }
    }
  }

  NamedHeap& named;
  const Holders& holders;
  std::span<const NativeMemory::Block> blocks;
  const Filter& filter;
};

struct Leak {
  uint32_t holder = 0;
  uint64_t since = 0;  // On the bytes clock.
  uint64_t growth = 0;

  // DescribeLeaks fills in the rest.
  Amount live;  // Native bytes included.
  uint64_t native_bytes = 0;
  Object example;  // Typical of the growth.
  // The birth event of an object that lives for as long as the leak does, if one holds it.
  std::optional<uint64_t> witness;
  std::optional<uint64_t> local_since;  // The birth of its root, if only a frame holds it.
  std::string name;
  std::string path;
  std::vector<std::pair<uint32_t, uint64_t>> lines;  // With their bytes since, most first.
  std::optional<std::string> shared_with;
};

// Also adds the holders that keep a leak's objects too, and so must let go of them as well.
void DescribeLeaks(const LastHeap& heap, std::vector<Leak>& leaks);

}  // namespace qtrtrace
