// Which locals hold a reference that the method may still read.
#pragma once

#include <span>
#include <vector>

#include "recorder/classfile/code.h"
#include "recorder/classfile/local_set.h"

namespace qtrtrace::classfile {

// The handlers that cover each instruction of freshly decoded code.
class HandlerCoverage {
 public:
  explicit HandlerCoverage(const Code& code);

  // Instructions of one region have the same handlers. Region 0 has none.
  uint32_t RegionOf(uint32_t instruction) const {
    return region_of_.empty() ? 0 : region_of_[instruction];
  }
  // In the order in which the JVM tries them, up to the first that catches everything.
  std::span<const Handler> InRegion(uint32_t region) const { return regions_[region]; }
  std::span<const Handler> At(uint32_t instruction) const {
    return InRegion(RegionOf(instruction));
  }

 private:
  std::vector<uint32_t> region_of_;
  std::vector<std::vector<Handler>> regions_;
};

class Liveness {
 public:
  // Takes freshly decoded code without subroutines.
  Liveness(const Code& code, const HandlerCoverage& coverage);

  const LocalSet& Before(uint32_t instruction) const { return before_[instruction]; }

 private:
  std::vector<LocalSet> before_;
};

}  // namespace qtrtrace::classfile
