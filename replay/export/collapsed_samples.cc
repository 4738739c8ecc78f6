#include "replay/export/collapsed_samples.h"

#include <algorithm>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_join.h"
#include "qtrtrace/collapsed.h"
#include "qtrtrace/status_macros.h"
#include "qtrtrace/telemetry_reader.h"
#include "replay/analysis/telemetry/samples.h"

namespace qtrtrace::telemetry {

namespace {

// Each kind alone estimates a total; the two TLAB kinds do so together.
KindSet FirstKindsIn(const std::vector<Log>& logs) {
  SampleKind first = SampleKind::kOldObject;
  for (const Log& log : logs) {
    for (const Sample& sample : log.samples) first = std::min(first, sample.kind);
  }
  KindSet kinds{};
  kinds[static_cast<size_t>(first)] = true;
  if (first == SampleKind::kNewTlab) kinds[static_cast<size_t>(SampleKind::kOutsideTlab)] = true;
  return kinds;
}

}  // namespace

absl::Status WriteCollapsedSamples(CommandContext& context, std::ostream& out) {
  for (const std::string option : {"type", "site", "since", "until", "span"}) {
    if (context.Has(option))
      return absl::InvalidArgumentError("--" + option + " does not apply to samples");
  }
  QTR_ASSIGN_OR_RETURN(std::vector<Log> logs, ReadLogs(context.trace(), Part::kSamples));
  const KindSet chosen = context.Texts("kind").empty() ? FirstKindsIn(logs) : ChosenKinds(context);
  std::map<std::string, uint64_t> lines;
  for (Log& log : logs) {
    KeepSamples(chosen, context.Texts("thread"), log);
    absl::flat_hash_map<std::pair<uint32_t, Name>, uint64_t> weights;
    for (const Sample& sample : log.samples) {
      weights[{sample.stack, IsAllocation(sample.kind) ? sample.subject : 0}] +=
          sample.weight != 0 ? sample.weight : std::max<uint64_t>(sample.size, 1);
    }
    const StackIndex stacks(log);
    for (const auto& [key, weight] : weights) {
      std::vector<std::string> frames;
      if (key.second != 0) frames.push_back(CollapsedName(log.names[key.second]));
      for (const uint32_t frame : stacks.Frames(key.first)) {
        frames.push_back(CollapsedName(stacks.Method(frame)));
      }
      if (frames.empty()) frames.emplace_back("(no stack)");
      lines[absl::StrJoin(frames.rbegin(), frames.rend(), ";")] += weight;
    }
  }
  if (lines.empty()) {
    return absl::FailedPreconditionError("this trace has no such samples; `samples` lists its own");
  }
  for (const auto& [stack, weight] : lines) out << stack << ' ' << weight << '\n';
  return absl::OkStatus();
}

}  // namespace qtrtrace::telemetry
