// Garbage collectors to simulate, and the interface for adding one.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "qtrtrace/api.h"

namespace qtrtrace {

// What one collector did in one heap size.
struct CollectorResult {
  std::string collector;
  std::optional<uint64_t> heap_bytes;
  std::optional<uint64_t> nursery_bytes;
  uint64_t minor_collections = 0;
  uint64_t full_collections = 0;
  uint64_t copied_bytes = 0;
  uint64_t promoted_bytes = 0;
  uint64_t marked_bytes = 0;
  uint64_t remembered_stores = 0;
  bool out_of_memory = false;  // If so, the other figures stop there.
};

// Is told of each allocation, death and reference store in order. An object's `address` is the
// number of bytes allocated before it, so it names the object and tells its age; `time` is the
// number of bytes allocated so far.
class QTR_API Collector {
 public:
  struct Allocation {
    uint64_t address;
    uint64_t size;
    uint64_t live_bytes;  // Of all objects, just before this one.
    uint32_t site;
  };
  struct Death {
    uint64_t time;
    uint64_t address;
    uint64_t size;
  };
  // Only stores of an object, not of null.
  struct Store {
    uint64_t time;
    uint64_t holder;  // An address.
    uint64_t value;   // An address.
  };

  // A stretch of the run. Each span is in order, and what happens at a time precedes the allocation
  // at that address.
  struct Batch {
    std::span<const Allocation> allocations;
    std::span<const Death> deaths;
    std::span<const Store> stores;
  };

  virtual ~Collector() = default;

  virtual void OnAllocation(const Allocation&) {}
  virtual void OnDeath(const Death&) {}
  virtual void OnStore(const Store&) {}

  // Calls the three above. A collector that can skip ahead may override this instead.
  virtual void Run(const Batch& batch);

  // The totals so far. Called after the last batch, and also between batches where a window opens
  // or ends. One collector may model several heap sizes, in the same order each time.
  virtual std::vector<CollectorResult> Results() const = 0;
};

// Copies all that lives when half of the heap is full.
QTR_API std::unique_ptr<Collector> MakeSemispaceCollector(uint64_t heap_bytes);

// Marks all that lives when the heap is full. Fragmentation is not modelled.
QTR_API std::unique_ptr<Collector> MakeMarkSweepCollector(uint64_t heap_bytes);

// Copies the young objects when the nursery is full, promoting those that survive for the second
// time, and marks all that lives when the survivors and the old objects overfill the rest of the
// heap. Gives a result for each of the heap sizes that is larger than the nursery.
QTR_API std::unique_ptr<Collector> MakeGenerationalCollector(uint64_t nursery_bytes,
                                                             std::span<const uint64_t> heap_sizes);

}  // namespace qtrtrace
