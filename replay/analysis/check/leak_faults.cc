#include "replay/analysis/check/leak_faults.h"

#include <algorithm>
#include <functional>
#include <map>
#include <optional>
#include <span>

#include "absl/strings/str_cat.h"
#include "qtrtrace/span_list.h"
#include "qtrtrace/status_macros.h"
#include "replay/analysis/leaks/leaks.h"

namespace qtrtrace {
namespace {

// Finds when each leak ends.
class WitnessDeaths final : public ReplayObserver {
 public:
  explicit WitnessDeaths(std::span<const Leak> leaks) {
    for (const Leak& leak : leaks) {
      if (leak.witness) deaths_[*leak.witness] = std::nullopt;
    }
  }

  absl::Status OnDeaths(std::span<const Death> deaths) override {
    for (const Death& death : deaths) {
      const auto found = deaths_.find(death.object.birth.event);
      if (found != deaths_.end() && death.fate == Fate::kDied) found->second = death;
    }
    return absl::OkStatus();
  }

  bool BeginsAndEndsWithin(const Leak& leak, const Span& span) const {
    if (!leak.witness || !span.finished) return false;
    const std::optional<Death>& death = deaths_.at(*leak.witness);
    return death && span.begin < *leak.witness && death->at.event < span.end &&
           (span.covers_all_threads || span.thread == death->object.thread);
  }

 private:
  std::map<uint64_t, std::optional<Death>> deaths_;  // By birth event.
};

}  // namespace

absl::Status AddLeakFaults(CommandContext& context, std::vector<CheckFinding>& faults) {
  QTR_ASSIGN_OR_RETURN(std::vector<Leak> leaks,
                       ListLeaks(context, kDefaultMinGrowth, context.sink));
  if (leaks.empty()) return absl::OkStatus();
  std::ranges::stable_sort(leaks, std::greater(), &Leak::growth);
  QTR_ASSIGN_OR_RETURN(const SpanList list, ListSpans(context.trace(), context.progress));
  WitnessDeaths witnesses(leaks);
  if (!list.spans.empty()) QTR_RETURN_IF_ERROR(context.Replay(witnesses).status());

  for (const Leak& leak : leaks) {
    const auto owner = std::ranges::find_if(
        list.spans, [&](const Span& span) { return witnesses.BeginsAndEndsWithin(leak, span); });
    if (owner != list.spans.end()) {
      context.sink.Note(absl::StrCat(leak.name, " grows, but was not taken for a leak, as ",
                                     list.names[owner->name], " makes it and lets it go."));
      continue;
    }
    const auto& [line, bytes] = leak.lines.front();
    faults.push_back({.verdict = Verdict::kLeak,
                      .fails = true,
                      .actual = leak.growth,
                      .lines = {{context.lines().Name(line), static_cast<double>(bytes)}},
                      .subject = leak.name});
  }
  return absl::OkStatus();
}

}  // namespace qtrtrace
