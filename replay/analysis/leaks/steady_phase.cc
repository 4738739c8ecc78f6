#include "replay/analysis/leaks/steady_phase.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <tuple>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/ascii.h"
#include "qtrtrace/names.h"
#include "qtrtrace/status_macros.h"
#include "replay/analysis/common/amounts.h"
#include "replay/engine/graph/site_table.h"

namespace qtrtrace {
namespace {

constexpr uint32_t kSlices = 512;
constexpr uint32_t kLeastSlices = kSlices / 64;
// So many places that allocate for the first time make a slice one of loading.
constexpr uint32_t kLoadingPlaces = 4;
// Finding and reading a class allocates about so much before the class appears.
constexpr uint64_t kBytesToLoadAClass = 64 << 10;
// Start-up goes on while more than one slice in so many is one of loading.
constexpr int kLoadingPeriod = 3;
// A last phase is an epilogue if another is so many times as long.
constexpr uint32_t kEpilogueRatio = 10;

struct Activity {
  uint32_t slice = 0;
  Amount amount;
};
// For each place in the code, the slices in which it allocates.
using Activities = std::vector<std::vector<Activity>>;

// Tells the first class of a name from those that differ from it only in a serial number.
class NewClasses {
 public:
  explicit NewClasses(const Definitions& definitions) : names_(definitions) {}

  bool Add(Handle class_object) {
    const std::string_view whole = names_.ClassOf(class_object);
    std::string name(whole.substr(0, whole.find_first_of("0123456789", whole.rfind('.') + 1)));
    // Each loader's proxies have a numbered package.
    std::erase_if(name, absl::ascii_isdigit);
    return seen_.insert(name.substr(0, name.find("$$"))).second;
  }

 private:
  Names names_;
  absl::flat_hash_set<std::string> seen_;
};

// Classes that are generated or loaded again and again repeat their places under other names.
std::vector<uint32_t> NumberPlaces(const Definitions& definitions) {
  absl::flat_hash_map<std::tuple<std::string_view, uint32_t, uint32_t>, uint32_t> numbers;
  std::vector<uint32_t> places;
  for (const Site& site : definitions.sites) {
    std::string_view name = definitions.types[site.type].name;
    if (site.method != kNoIndex) name = definitions.methods[site.method].name;
    if (site.origin != Origin::kAllocated) name = {};
    places.push_back(
        numbers.try_emplace({name, site.line, site.bytecode_index}, numbers.size()).first->second);
  }
  return places;
}

// Also marks the slices in which a new class appears, and those of the shutdown hooks: the little
// that follows the main thread's last allocation.
absl::StatusOr<Activities> ReadActivities(const TraceReader& trace, uint64_t slice_bytes,
                                          const Progress& progress, std::vector<bool>& loading) {
  NewClasses classes(trace.definitions());
  const std::vector<uint32_t> places = NumberPlaces(trace.definitions());
  const SiteTable sites(trace.definitions());
  Activities activities(places.size());
  uint64_t bytes = 0;
  uint32_t slice = 0;
  const std::vector<Thread>& threads = trace.definitions().threads;
  const uint32_t main_thread = std::ranges::find(threads, "main", &Thread::name) - threads.begin();
  uint64_t end_of_main = 0;
  QTR_RETURN_IF_ERROR(trace.ForEachBatch([&](const EventBatch& batch) {
    const uint32_t* number = batch.numbers.data();
    const Handle* object = batch.objects.data();
    auto run = batch.runs.begin();
    uint32_t done_in_run = 0;
    for (const Op op : batch.ops) {
      for (; done_in_run == run->events; ++run) done_in_run = 0;
      ++done_in_run;
      const int numbers = NumberCount(KindOf(op));
      if (IsBirth(KindOf(op)) && !sites[OperandOf(op)].is_initial) {
        const uint64_t size = sites.SizeOf(sites[OperandOf(op)], numbers != 0 ? *number : 0);
        std::vector<Activity>& activity = activities[places[OperandOf(op)]];
        if (activity.empty() || activity.back().slice != slice) activity.push_back({slice});
        activity.back().amount.Add(size);
        if (sites[OperandOf(op)].is_class && classes.Add(*object)) {
          const uint64_t first = (bytes - std::min(bytes, kBytesToLoadAClass)) / slice_bytes;
          for (uint64_t marked = first; marked <= slice; ++marked) loading[marked] = true;
        }
        bytes += size;
        if (run->thread == main_thread) end_of_main = bytes;
        while (slice + 1 < kSlices && bytes >= (slice + 1) * slice_bytes) ++slice;
      }
      number += numbers;
      object += ObjectCount(KindOf(op));
    }
    return ReportProgress(progress, "Finding phases",
                          static_cast<double>(batch.first_event) / (trace.event_count() + 1));
  }));
  if (bytes - end_of_main < std::min(kShutdownBytes, bytes / 4)) {
    for (uint64_t marked = end_of_main / slice_bytes; marked < kSlices; ++marked)
      loading[marked] = true;
  }
  return activities;
}

void MarkFirstUses(const Activities& activities, std::vector<bool>& loading) {
  std::vector<uint32_t> first_uses(kSlices);
  for (const std::vector<Activity>& activity : activities) {
    if (activity.empty()) continue;
    const uint32_t slice = activity.front().slice;
    if (++first_uses[slice] == kLoadingPlaces) loading[slice] = true;
  }
}

uint32_t EndOfStartUp(const std::vector<bool>& loading) {
  uint32_t end = 0;
  for (int slice = 0, lead = 0; slice < std::ssize(loading); ++slice) {
    lead += loading[slice] ? kLoadingPeriod - 1 : -1;
    if (lead <= 0) continue;
    end = slice + 1;
    lead = 0;
  }
  return end;
}

// Marks the slices in which a third of the allocation is by places that have just set to work.
std::vector<bool> FindChanges(const Activities& activities) {
  constexpr size_t kRecurring = 4;
  std::vector<Amount> all(kSlices);
  std::vector<Amount> fresh(kSlices);
  for (const std::vector<Activity>& activity : activities) {
    uint64_t objects = 0;
    for (const auto& [slice, amount] : activity) {
      all[slice] += amount;
      objects += amount.objects;
    }
    // A few uses ahead of the real work are not its start, and an array that doubles is no work.
    const auto onset = std::ranges::find_if(activity, [&](const Activity& in_slice) {
      return in_slice.amount.objects * 8 * activity.size() >= objects;
    });
    if (activity.end() - onset < static_cast<ptrdiff_t>(kRecurring) ||
        onset[kRecurring - 1].slice > onset->slice + kRecurring) {
      continue;
    }
    for (const auto& [slice, amount] : std::span(onset, 2)) fresh[slice] += amount;
  }
  std::vector<bool> changes(kSlices);
  for (uint32_t slice = 0; slice < kSlices; ++slice) {
    changes[slice] =
        fresh[slice].objects * 3 > all[slice].objects || fresh[slice].bytes * 3 > all[slice].bytes;
  }
  return changes;
}

}  // namespace

absl::StatusOr<std::optional<SteadyPhase>> FindSteadyPhase(const TraceReader& trace,
                                                           uint64_t total_bytes,
                                                           const Progress& progress) {
  const uint64_t slice_bytes = total_bytes / kSlices + 1;
  std::vector<bool> loading(kSlices);
  QTR_ASSIGN_OR_RETURN(const Activities activities,
                       ReadActivities(trace, slice_bytes, progress, loading));
  MarkFirstUses(activities, loading);
  // Shutting down runs new code too.
  while (!loading.empty() && loading.back()) loading.pop_back();
  const std::vector<bool> changes = FindChanges(activities);

  std::vector<Stretch> phases;  // In slices.
  uint64_t longest = 0;
  for (uint32_t slice = EndOfStartUp(loading); slice < loading.size(); ++slice) {
    if (changes[slice]) continue;
    if (phases.empty() || phases.back().end != slice) phases.push_back({slice, slice});
    ++phases.back().end;
    longest = std::max(longest, phases.back().length());
  }
  std::erase_if(phases, [&](const Stretch& phase) {
    return phase.length() < kLeastSlices || phase.length() * kEpilogueRatio < longest;
  });
  if (phases.empty()) return std::nullopt;
  const auto in_bytes = [&](const Stretch& slices) {
    return Stretch{std::min(slices.start * slice_bytes, total_bytes),
                   std::min(slices.end * slice_bytes, total_bytes)};
  };
  SteadyPhase last{in_bytes(phases.back())};
  if (phases.back().length() != longest) {
    last.longer = in_bytes(std::ranges::max(phases, {}, &Stretch::length));
  }
  return last;
}

}  // namespace qtrtrace
