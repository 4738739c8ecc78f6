#pragma once

#include <cstdint>
#include <vector>

#include "qtrtrace/definitions.h"
#include "qtrtrace/events.h"

namespace qtrtrace {

// Tells the events at which an OutOfMemoryError comes about. The VM's own are incidents. One that
// Java code throws, as for direct buffers, is an ordinary birth.
class OutOfMemoryEvents {
 public:
  explicit OutOfMemoryEvents(const Definitions& definitions)
      : may_occur_(!definitions.incidents.empty()) {
    for (const Site& site : definitions.sites) {
      // Some classes make one ahead, to have it at hand.
      sites_.push_back(site.origin == Origin::kAllocated && site.method != kNoIndex &&
                       definitions.types[site.type].name == "java.lang.OutOfMemoryError" &&
                       !definitions.methods[site.method].name.ends_with("init>"));
      may_occur_ |= sites_.back();
    }
  }

  bool may_occur() const { return may_occur_; }
  bool IsBornAt(uint32_t site) const { return sites_[site]; }
  bool Includes(const Event& event) const {
    return event.kind == EventKind::kIncident || (IsBirth(event.kind) && IsBornAt(event.operand));
  }

 private:
  bool may_occur_;
  std::vector<bool> sites_;
};

}  // namespace qtrtrace
