// Divides a heap among the data structures that hold it.
//
// Objects whose paths read the same, such as `Shop.sessions{value}.cart`, are in one place. A place
// is renewed if what is young below it came in with young objects of its own, and not by old ones
// growing. A holder is the first place of a path that is renewed, or the collection that has it,
// with all renewed places below. So a map of beans holds no growth, but a map of a bean does.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "replay/analysis/heap/named_heap.h"
#include "replay/analysis/leaks/native_memory.h"

namespace qtrtrace {

class Holders {
 public:
  // Objects are young if born after `young_after` on the bytes clock. `heap` must outlive it.
  Holders(NamedHeap& heap, std::span<const NativeMemory::Block> blocks, uint64_t young_after);

  // Holders and places are numbered below this.
  uint32_t size() const { return static_cast<uint32_t>(places_.size()); }
  // Both are kNoIndex for what only awaits the collector.
  uint32_t PlaceOf(uint32_t node) const { return place_of_[node]; }
  uint32_t Of(uint32_t node) const {
    return place_of_[node] == kNoIndex ? kNoIndex : places_[place_of_[node]].holder;
  }

  // How many edges of the path lead to what its holder has many of; all if it passes no such thing.
  size_t EdgesToElement(const RootPath& path, uint32_t holder) const;
  // The start of the path as source: `App.audit{value}`, `App.TRAIL.get()[] in thread worker-1`.
  std::string Spell(const RootPath& path, size_t edges) const;

 private:
  struct Place {
    uint32_t parent = kNoIndex;
    uint64_t key = 0;  // What tells it from its siblings.
    bool is_in_collection = false;
    bool is_renewed = false;
    uint32_t holder = kNoIndex;
    uint32_t entries = 0;  // Objects, not counting the insides of collections.
    uint32_t young_entries = 0;
    uint64_t young_bytes = 0;
    uint64_t renewed_bytes = 0;  // Those of them that are below young entries.
  };

  bool IsYoung(uint32_t node) const { return graph_.objects[node].birth.bytes > young_after_; }
  uint32_t PilingThreadThatHolds(uint32_t root) const;
  bool HasManyThreadLocals(const Place& place) const;
  bool HasYoungLoader(uint32_t class_node) const;
  bool IsEndOfList(uint32_t holder, uint32_t node) const;
  uint32_t Child(uint32_t parent, uint64_t key, bool is_in_collection);
  uint32_t FindPlace(uint32_t node, Step step);
  void ChooseHolders();
  std::string SpellRoot(uint32_t node) const;

  NamedHeap& heap_;
  const HeapGraph& graph_;
  uint64_t young_after_;
  std::vector<Place> places_ = std::vector<Place>(1);  // The first has the roots and the statics.
  absl::flat_hash_map<std::pair<uint32_t, uint64_t>, uint32_t> children_;
  std::vector<uint32_t> place_of_;
  absl::flat_hash_map<uint32_t, uint32_t> thread_nodes_;  // By thread.
};

}  // namespace qtrtrace
