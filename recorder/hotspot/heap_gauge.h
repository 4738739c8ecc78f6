#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "qtrtrace/definitions.h"
#include "recorder/hotspot/vm_structs.h"

namespace qtrtrace::agent {

// Says what a pause did, which JVMTI does not. It only reads HotSpot's memory, mostly the counters
// that jstat shows, so the collector's callbacks may use it. Under -XX:-UsePerfData it says
// nothing.
class HeapGauge {
 public:
  // The heap must exist.
  explicit HeapGauge(const VmStructs& structs);

  void Start(Pause& pause);
  void Finish(Pause& pause) const;

 private:
  struct Collector {
    const char* name = nullptr;
    const void* invocations = nullptr;
    uint64_t invocations_at_start = 0;
  };

  void FindEden(const VmStructs& structs, bool is_serial);
  std::optional<uint64_t> Used() const;

  std::vector<const void*> used_;  // By space; eden's is first.
  std::vector<const void*> capacities_;
  std::vector<Collector> collectors_;  // If several ran in a pause, the last names it.
  const char* cause_ = nullptr;
  const char* last_cause_ = nullptr;
  // Serial and Parallel update eden's counter only now and then, so these replace it.
  const char* eden_bottom_ = nullptr;
  const char* eden_top_ = nullptr;
};

}  // namespace qtrtrace::agent
