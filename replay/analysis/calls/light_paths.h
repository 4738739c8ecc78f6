// Makes a profile smaller by merging its lightest paths, wherever in the run they come from.
#pragma once

#include <cstddef>
#include <cstdint>

#include "absl/functional/function_ref.h"
#include "qtrtrace/profile.h"
#include "qtrtrace/table.h"

namespace qtrtrace {

// A context that is merged gives its samples to the kMergedFrames node below its nearest ancestor
// that stays. So the totals of the contexts that stay do not change, nor do those of the sites.
class LightPaths {
 public:
  // Leaves about so many contexts and samples, unless there are more sites than that.
  void KeepHeaviest(AllocationProfile& profile, size_t contexts, size_t samples);
  // Merges until the samples' frames cost no more than `budget`. With `merges_sites`, very light
  // samples lose their sites as well.
  void Fit(AllocationProfile& profile, uint64_t budget,
           absl::FunctionRef<uint64_t(uint32_t method)> cost_of_frame, bool merges_sites);

  // Says what was merged, if anything.
  void Note(const AllocationProfile& profile, TableSink& sink) const;

 private:
  void MergeUntil(AllocationProfile& profile, uint64_t least, bool merges_sites,
                  absl::FunctionRef<bool()> fits);

  uint64_t limit_ = 0;  // The highest so far.
};

}  // namespace qtrtrace
