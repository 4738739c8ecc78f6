// Measures suspects in earlier heaps than the one in which they were found.
#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "qtrtrace/filter.h"
#include "qtrtrace/replay.h"
#include "qtrtrace/root_paths.h"
#include "replay/analysis/leaks/growth.h"
#include "replay/analysis/leaks/native_memory.h"
#include "replay/analysis/leaks/steady_phase.h"

namespace qtrtrace {

// By the filter's types, sites, callers and threads. The window's bounds choose the stretch, in
// which only its own objects count. Older ones do too, or a full cache would seem to grow.
inline bool Counts(const Filter& filter, const Object& object) {
  const uint64_t birth = object.birth.event;
  return filter.HasSite(object.site) && filter.HasThread(object.thread) &&
         (filter.window().HasEvent(object.thread, birth) || !filter.HasEvent(birth)) &&
         (filter.spec().under.empty() || filter.IsUnder(object));
}

// The last heap, divided among suspects that are numbered from 0.
struct Suspects {
  // A reading of the bytes clock, in windows.
  double TimeOf(uint64_t bytes) const {
    return (static_cast<double>(bytes) - static_cast<double>(judged.start)) * kJudgedWindows /
           static_cast<double>(judged.length());
  }

  const HeapGraph& heap;
  const Filter& filter;
  Stretch judged;
  std::vector<uint32_t> of_node;       // kNoIndex if it is no suspect's.
  uint32_t of_lost_blocks = kNoIndex;  // The suspect for native memory whose owner has died.
  uint32_t count = 0;
};

// An object that lasts until the last heap belongs to the suspect that has it there, so paths that
// come and go change nothing. Any other object belongs to a suspect that reaches it through such.
class CensusTaker final : public ReplayObserver {
 public:
  // `paths` are those of the last heap. `native` must observe the same replay.
  CensusTaker(const Definitions& definitions, const Suspects& suspects, const RootPaths& paths,
              const NativeMemory& native);

  absl::Status OnHeap(HeapGraph& heap) override;
  void Take(const HeapGraph& heap, std::span<const NativeMemory::Block> blocks);

  // Those of the judged stretch, which end with the last heap, and those after it.
  std::span<const Census> Of(uint32_t suspect) const { return censuses_[suspect]; }
  std::span<const Census> Later(uint32_t suspect) const { return later_[suspect]; }

 private:
  // A reference by which a suspect is entered. It may have led to other objects before.
  struct Entrance {
    Referrer edge;
    uint32_t suspect = 0;
  };

  // An earlier or later heap, by node.
  struct Division {
    std::vector<uint32_t> of_node;  // kNoIndex if it is no suspect's.
    std::vector<uint64_t> weights;  // The bytes that come with it.
  };

  Division Divide(const HeapGraph& heap, const std::vector<bool>& collectable) const;
  void Weigh(const HeapGraph& heap, uint32_t node, uint32_t holder,
             std::vector<uint64_t>& weights) const;
  void CountShared(const HeapGraph& heap, const Division& division,
                   std::span<Census> censuses) const;

  const Definitions& definitions_;
  const Suspects& suspects_;
  const NativeMemory& native_;
  std::vector<Entrance> entrances_;      // Fields, in order of their holders.
  std::vector<uint32_t> root_suspects_;  // By the site of a root.
  std::vector<uint64_t> last_weights_;   // By node of the last heap.
  std::vector<uint64_t> last_bytes_;     // By suspect.
  std::vector<std::vector<Census>> censuses_;
  std::vector<std::vector<Census>> later_;
};

}  // namespace qtrtrace
