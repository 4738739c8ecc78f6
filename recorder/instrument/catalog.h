// What the numbers in rewritten code stand for.
#pragma once

#include <cstdint>
#include <deque>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "qtrtrace/definitions.h"
#include "recorder/probes/probes.h"

namespace qtrtrace::instrument {

// A place in the code whose probe has to look something up the first time it runs.
struct Location {
  uint32_t method = kNoIndex;
  uint16_t line = 0;
  uint16_t bytecode_index = 0;
  uint32_t loader = 0;
  // The class that is constructed (empty if any may be), initialised, or named in a field access.
  std::string class_name;
  std::string field_name;
  std::string field_descriptor;
  std::unique_ptr<Gap> gap;  // What the trace lacks if this place is ever reached.
};

// Thread-safe.
class Catalog {
 public:
  // Both throw classfile::LimitError past kMaxLocations.
  uint32_t Add(Method method);
  uint32_t Add(Location location);  // Never 0.
  void Add(Gap gap);

  const Location& location(uint32_t index) const;

  // Moves out the methods and gaps added since the last call.
  void Drain(Definitions& into);

 private:
  mutable std::mutex mutex_;
  std::deque<Location> locations_ = std::deque<Location>(1);
  uint32_t method_count_ = 0;
  std::vector<Method> new_methods_;
  std::vector<Gap> new_gaps_;
};

}  // namespace qtrtrace::instrument
