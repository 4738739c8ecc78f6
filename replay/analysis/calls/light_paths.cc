#include "replay/analysis/calls/light_paths.h"

#include <algorithm>
#include <array>
#include <bit>
#include <functional>
#include <numeric>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "qtrtrace/table_writers.h"
#include "replay/analysis/common/amounts.h"

namespace qtrtrace {
namespace {

using ProfileSample = AllocationProfile::Sample;

// A sample keeps its site if it weighs this fraction of the limit on contexts.
constexpr uint64_t kSitesPerLimit = 8;

// Far less is alive than is allocated, and its paths matter as much. Some traces have no sizes.
uint64_t WeightOf(const ProfileSample& sample) {
  constexpr uint64_t kLiveFactor = 16;
  return std::max(sample.bytes, sample.objects) + kLiveFactor * sample.live_bytes;
}

std::vector<uint64_t> WeightsOfContexts(const AllocationProfile& profile) {
  std::vector<uint64_t> weights(profile.contexts.size());
  for (const ProfileSample& sample : profile.samples) weights[sample.context] += WeightOf(sample);
  for (size_t context = weights.size() - 1; context > 0; --context) {
    weights[profile.contexts[context].parent] += weights[context];
  }
  return weights;
}

// Sums the samples that have come to share a context and a site.
void Coalesce(std::vector<ProfileSample>& samples) {
  absl::flat_hash_map<std::pair<uint32_t, uint32_t>, uint32_t> numbers;
  numbers.reserve(samples.size() / 2);
  for (const ProfileSample sample : samples) {
    const auto [entry, is_new] = numbers.try_emplace({sample.context, sample.site}, numbers.size());
    ProfileSample& sum = samples[entry->second];
    if (is_new) sum = {sample.context, sample.site};
    sum.objects += sample.objects;
    sum.bytes += sample.bytes;
    sum.live_objects += sample.live_objects;
    sum.live_bytes += sample.live_bytes;
  }
  samples.resize(numbers.size());
}

void MergeLighterThan(uint64_t limit, bool merges_sites, AllocationProfile& profile) {
  const std::vector<uint64_t> weights = WeightsOfContexts(profile);
  const std::vector<CallingContext> old = std::exchange(profile.contexts, {{}});
  const auto stays = [&](uint32_t context) {
    return context == 0 || (weights[context] >= limit && old[context].method != kNoIndex);
  };
  std::vector<uint32_t> nearest(old.size());  // That stays, by its new number.
  for (uint32_t context = 1; context < old.size(); ++context) {
    nearest[context] = nearest[old[context].parent];
    if (!stays(context)) continue;
    profile.contexts.push_back({nearest[context], old[context].method, old[context].line});
    nearest[context] = profile.contexts.size() - 1;
  }
  std::vector<uint32_t> merged_below(profile.contexts.size());
  const auto merged_child = [&](uint32_t parent) {
    if (merged_below[parent] == 0) {
      merged_below[parent] = profile.contexts.size();
      profile.contexts.push_back({parent});
    }
    return merged_below[parent];
  };
  for (ProfileSample& sample : profile.samples) {
    const uint32_t context = nearest[sample.context];
    sample.context = stays(sample.context) ? context : merged_child(context);
  }
  Coalesce(profile.samples);
  if (!merges_sites) return;
  for (ProfileSample& sample : profile.samples) {
    if (WeightOf(sample) >= limit / kSitesPerLimit) continue;
    if (sample.context < merged_below.size()) sample.context = merged_child(sample.context);
    sample.site = kNoIndex;
  }
  Coalesce(profile.samples);
}

}  // namespace

void LightPaths::MergeUntil(AllocationProfile& profile, uint64_t least, bool merges_sites,
                            absl::FunctionRef<bool()> fits) {
  const uint64_t total = WeightsOfContexts(profile).front();
  for (uint64_t limit = least; limit != 0; limit *= 2) {
    MergeLighterThan(limit, merges_sites, profile);
    limit_ = std::max(limit_, limit);
    if (limit > total || fits()) return;
  }
}

void LightPaths::KeepHeaviest(AllocationProfile& profile, size_t contexts, size_t samples) {
  std::vector<uint64_t> weights = WeightsOfContexts(profile);
  // The contexts that stay may each get a merged child.
  const auto last = weights.begin() + std::min(contexts / 2, weights.size() - 1);
  std::ranges::nth_element(weights, last, std::greater());
  MergeUntil(profile, *last + 1, /*merges_sites=*/false, [&] {
    return profile.contexts.size() <= contexts && profile.samples.size() <= samples;
  });
}

void LightPaths::Fit(AllocationProfile& profile, uint64_t budget,
                     absl::FunctionRef<uint64_t(uint32_t)> cost_of_frame, bool merges_sites) {
  // What the samples cost, by the bit width of the highest limit that leaves them as they are.
  std::array<uint64_t, 65> costs_by_limit;
  const auto fits = [&] {
    const std::vector<uint64_t> weights = WeightsOfContexts(profile);
    std::vector<uint64_t> costs(profile.contexts.size());
    for (uint32_t context = 1; context < costs.size(); ++context) {
      const CallingContext& frame = profile.contexts[context];
      costs[context] = costs[frame.parent] + cost_of_frame(frame.method);
    }
    costs_by_limit = {};
    for (const ProfileSample& sample : profile.samples) {
      const uint32_t method =
          sample.site == kNoIndex ? kNoIndex : profile.definitions->sites[sample.site].method;
      uint64_t limit = weights[sample.context];
      if (merges_sites) limit = std::min(limit, kSitesPerLimit * WeightOf(sample));
      // Its type counts as one more frame.
      costs_by_limit[std::bit_width(limit)] += costs[sample.context] + 2 * cost_of_frame(method);
    }
    return std::reduce(costs_by_limit.begin(), costs_by_limit.end()) <= budget;
  };
  if (fits()) return;
  // No lower limit can do, as what it leaves alone costs too much already.
  int width = 63;
  for (uint64_t cost = 0; width > 0 && (cost += costs_by_limit[width]) <= budget;) --width;
  MergeUntil(profile, uint64_t{1} << width, merges_sites, fits);
}

void LightPaths::Note(const AllocationProfile& profile, TableSink& sink) const {
  Amount all;
  Amount merged;
  for (const ProfileSample& sample : profile.samples) {
    all += {sample.objects, sample.bytes};
    if (sample.context == 0 || profile.contexts[sample.context].method != kNoIndex) continue;
    merged += {sample.objects, sample.bytes};
  }
  if (merged.objects == 0) return;
  sink.Note(absl::StrCat(
      "There are too many call paths to give them all. Those that had less than ",
      FormatCell(static_cast<int64_t>(limit_), Unit::kBytes), " end in ", kMergedFrames,
      ", and hold ", FormatCell(Percent(merged.bytes, all.bytes).value_or(0), Unit::kPercent),
      " of the bytes. The total is exact; filters such as --under give more detail."));
}

}  // namespace qtrtrace
