#include "replay/analysis/calls/profiler.h"

#include <algorithm>
#include <utility>

#include "replay/analysis/common/amounts.h"

namespace qtrtrace {

Profiler::Profiler(const CommandContext& context, uint64_t position)
    : filter_(context.filter), position_(position), profile_{&context.definitions()} {
  if (context.definitions().run->detail >= Detail::kCalls) {
    frames_.emplace(context.definitions(), std::span<const std::string>(), &contexts_);
  }
}

absl::Status Profiler::OnDeaths(std::span<const Death> deaths) {
  for (const Death& death : deaths) {
    const Object& object = death.object;
    if (!filter_.Has(object)) continue;
    const uint32_t context = frames_ ? frames_->Of(object).context : 0;
    const uint32_t number = numbers_.Number(object.site, context);
    if (number == profile_.samples.size()) profile_.samples.push_back({context, object.site});
    AllocationProfile::Sample& sample = profile_.samples[number];
    if (!IsInitial(*profile_.definitions, object)) {
      ++sample.objects;
      sample.bytes += object.size;
    }
    if (object.birth.event <= position_ && (death.lasts || death.at.event > position_)) {
      ++sample.live_objects;
      sample.live_bytes += object.size;
    }
  }
  return absl::OkStatus();
}

AllocationProfile Profiler::Finish(TableSink& notes) && {
  contexts_.NoteOverflow(notes);
  for (uint32_t context = 0; context < contexts_.size(); ++context) {
    profile_.contexts.push_back(contexts_[context]);
  }
  return std::move(profile_);
}

}  // namespace qtrtrace
