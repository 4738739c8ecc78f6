#include "replay/analysis/check/footprints.h"

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "qtrtrace/status_macros.h"
#include "replay/analysis/spans/chosen_spans.h"
#include "replay/analysis/spans/span_meter.h"
#include "replay/analysis/spans/span_tally.h"

namespace qtrtrace {
namespace {

// Multiplies the figures that are means.
void ScaleFootprint(Footprint& footprint, double times, double divided_by) {
  for (const Measure measure : {kAllocatedBytes, kKeptBytes}) {
    footprint.bytes[measure] = footprint.bytes[measure] * times / divided_by;
    for (auto& [line, bytes] : footprint.lines[measure]) bytes = bytes * times / divided_by;
  }
}

void AddSums(const Footprint& other, Footprint& sum) {
  for (const Measure measure : {kAllocatedBytes, kKeptBytes}) {
    sum.bytes[measure] += other.bytes[measure];
    for (const auto& [line, bytes] : other.lines[measure]) sum.lines[measure][line] += bytes;
  }
  sum.bytes[kPeakBytes] = std::max(sum.bytes[kPeakBytes], other.bytes[kPeakBytes]);
}

}  // namespace

absl::StatusOr<Footprints> MeasureFootprints(CommandContext& context) {
  QTR_ASSIGN_OR_RETURN(ChosenSpans list, ChooseWholeSpans(context));
  const auto whole_run = static_cast<uint32_t>(list.names.size());
  list.spans.insert(
      list.spans.begin(),
      {.end = context.trace().event_count(), .name = whole_run, .covers_all_threads = true});
  Grouping by_line(context, "line");
  SpanMeter meter(context, list.spans);
  SpanTally tally(context, list.spans, by_line);
  QTR_RETURN_IF_ERROR(context.Replay(std::array<ReplayObserver*, 2>{&meter, &tally}).status());

  Footprints found;
  std::vector<Footprint*> of_name(whole_run + 1);
  of_name[whole_run] = &found.total;
  for (size_t i = 0; const SpanFigures& figures : meter.Finish()) {
    const uint32_t name = list.spans[i++].name;
    if (of_name[name] == nullptr) of_name[name] = &found.spans[AsInBaseline(list.names[name])];
    ++of_name[name]->count;
    double& peak = of_name[name]->bytes[kPeakBytes];
    peak = std::max<double>(peak, figures.peak_bytes);
  }
  for (const SpanTally::Row& row : tally.Finish()) {
    const std::string line = AsInBaseline(context.lines().Name(row.group));
    for (const auto& [measure, bytes] :
         {std::pair(kAllocatedBytes, row.born.bytes), {kKeptBytes, row.kept.bytes}}) {
      if (bytes == 0) continue;
      of_name[row.name]->bytes[measure] += bytes;
      of_name[row.name]->lines[measure][line] += bytes;
    }
  }
  for (auto& [name, footprint] : found.spans) ScaleFootprint(footprint, 1, footprint.count);
  return found;
}

void AddFootprints(const Footprints& other, Footprints& all) {
  AddSums(other.total, all.total);
  all.total.count = 1;
  for (auto [name, added] : other.spans) {
    const auto [entry, is_new] = all.spans.try_emplace(name, added);
    if (is_new) continue;
    Footprint& pool = entry->second;
    ScaleFootprint(pool, pool.count, 1);
    ScaleFootprint(added, added.count, 1);
    AddSums(added, pool);
    pool.count += added.count;
    ScaleFootprint(pool, 1, pool.count);
  }
}

}  // namespace qtrtrace
