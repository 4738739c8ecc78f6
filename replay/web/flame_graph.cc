#include "replay/web/flame_graph.h"

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "qtrtrace/table_builder.h"
#include "replay/analysis/common/amounts.h"
#include "replay/query/name_parts.h"
#include "replay/table/columns.h"

namespace qtrtrace {
namespace {

struct FlameFrame {
  uint32_t parent = kNoIndex;
  std::string name;
  bool is_type = false;
  uint64_t bytes = 0;
};

// Parents come before their children, so the widest frames always form a tree.
class FlameTree {
 public:
  uint32_t Grow(uint32_t parent, std::string name, uint64_t bytes, bool is_type = false) {
    const auto [entry, is_new] = numbers_.try_emplace(std::pair(parent, name), frames_.size());
    if (is_new) frames_.push_back({parent, std::move(name), is_type});
    frames_[entry->second].bytes += bytes;
    return entry->second;
  }

  const std::vector<FlameFrame>& frames() const { return frames_; }

 private:
  std::vector<FlameFrame> frames_;
  absl::flat_hash_map<std::pair<uint32_t, std::string>, uint32_t> numbers_;
};

// Adds the widest contexts, and returns each context's frame or kNoIndex.
std::vector<uint32_t> GrowContexts(const AllocationProfile& profile, const Names& names,
                                   size_t max_frames, FlameTree& tree) {
  std::vector<uint64_t> totals(profile.contexts.size());
  for (const AllocationProfile::Sample& sample : profile.samples) {
    totals[sample.context] += sample.bytes;
  }
  for (size_t context = totals.size() - 1; context > 0; --context) {
    totals[profile.contexts[context].parent] += totals[context];
  }
  std::vector<uint32_t> widest = Rank(totals.size(), [&](uint32_t i) { return totals[i]; });
  widest.resize(std::min(widest.size(), max_frames));

  std::vector<uint32_t> frames(totals.size(), kNoIndex);
  frames[0] = tree.Grow(kNoIndex, "all", totals[0]);
  for (const uint32_t context : widest) {
    if (context == 0) continue;
    const CallingContext& caller = profile.contexts[context];
    frames[context] =
        tree.Grow(frames[caller.parent], CallerName(names, caller.method), totals[context]);
  }
  return frames;
}

}  // namespace

absl::Status WriteFlameGraph(const AllocationProfile& profile, size_t max_frames, TableSink& sink) {
  const Definitions& definitions = *profile.definitions;
  const Names names(definitions);
  FlameTree tree;
  const std::vector<uint32_t> context_frames = GrowContexts(profile, names, max_frames, tree);
  for (const AllocationProfile::Sample& sample : profile.samples) {
    uint32_t frame = context_frames[sample.context];
    if (frame == kNoIndex) continue;
    const Site& site = definitions.sites[sample.site];
    if (profile.contexts.size() == 1 && site.method != kNoIndex) {
      const std::string& class_name = definitions.methods[site.method].class_name;
      frame = tree.Grow(frame, PackageOf(class_name), sample.bytes);
      frame = tree.Grow(frame, class_name, sample.bytes);
    }
    if (profile.CallerOf(sample) == sample.context) {
      frame = tree.Grow(frame, FrameName(names, site.method), sample.bytes);
    }
    tree.Grow(frame, definitions.types[site.type].name, sample.bytes, /*is_type=*/true);
  }

  const std::vector<FlameFrame>& frames = tree.frames();
  std::vector<uint32_t> order = Rank(
      frames.size(), [&](uint32_t i) { return frames[i].bytes; },
      [&](uint32_t i) { return i == 0 || frames[i].bytes != 0; });
  order.resize(std::min(order.size(), max_frames));
  TableBuilder table({{IntegerColumn("parent"),
                       NameColumn("name"),
                       BytesColumn("bytes"),
                       {"is_type", ColumnType::kBool}}},
                     sink);
  std::vector<uint32_t> rows(frames.size());
  for (uint32_t row = 0; row < order.size(); ++row) {
    const FlameFrame& frame = frames[order[row]];
    rows[order[row]] = row;
    table.AddRow(row == 0 ? std::nullopt : std::optional(rows[frame.parent]), frame.name,
                 frame.bytes, frame.is_type);
  }
  return table.Finish();
}

}  // namespace qtrtrace
