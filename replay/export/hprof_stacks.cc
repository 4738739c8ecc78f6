#include "replay/export/hprof_stacks.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "qtrtrace/root_paths.h"
#include "qtrtrace/stacks.h"
#include "qtrtrace/status_macros.h"
#include "replay/analysis/common/amounts.h"

namespace qtrtrace {

absl::StatusOr<StackTraces> TracesOf(const HeapGraph& heap, const CommandContext& context) {
  constexpr size_t kWholeFrames = 4 << 20;
  constexpr size_t kInnermostFrames = 8;
  Stacks stacks(context.trace());
  StackTraces result;
  QTR_ASSIGN_OR_RETURN(result.roots, LikeliestRoots(context.trace(), heap));
  std::vector<Amount> live;
  for (const Object& object : heap.objects) {
    QTR_ASSIGN_OR_RETURN(const uint32_t stack, stacks.Of(object));
    result.of_object.push_back(stack);
    live.resize(stacks.size());
    live[stack].Add(object.size);
  }

  std::vector<uint32_t> trace_of(stacks.size());
  absl::flat_hash_map<std::vector<std::pair<uint32_t, uint32_t>>, uint32_t> shortened;
  size_t frame_count = 0;
  uint64_t shortened_objects = 0;
  for (const uint32_t stack : Rank(
           live.size(), [&](uint32_t i) { return live[i].bytes; },
           [](uint32_t /*i*/) { return true; })) {
    const Site& site = context.definitions().sites[stacks.SiteOf(stack)];
    std::vector<CallSite> frames = stacks.CallersOf(stack);
    if (site.method != kNoIndex) frames.insert(frames.begin(), {site.method, site.line});
    frame_count += frames.size();
    trace_of[stack] = result.traces.size();
    if (frame_count > kWholeFrames && frames.size() > kInnermostFrames) {
      frames = {frames.begin(), frames.begin() + kInnermostFrames};
      shortened_objects += live[stack].objects;
      std::vector<std::pair<uint32_t, uint32_t>> key;
      for (const CallSite& frame : frames) key.emplace_back(frame.method, frame.line);
      trace_of[stack] = shortened.try_emplace(std::move(key), trace_of[stack]).first->second;
    }
    if (trace_of[stack] == result.traces.size()) result.traces.push_back(std::move(frames));
  }
  for (uint32_t& stack : result.of_object) stack = trace_of[stack];
  if (shortened_objects != 0) {
    context.sink.Note(absl::StrCat(
        "There are too many stacks to give them whole. The lightest, of ", shortened_objects,
        " objects, have only their innermost ", kInnermostFrames, " frames."));
  }
  return result;
}

}  // namespace qtrtrace
