#include <algorithm>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "qtrtrace/command.h"
#include "qtrtrace/names.h"
#include "qtrtrace/status_macros.h"
#include "replay/analysis/common/amounts.h"
#include "replay/analysis/common/grouping.h"
#include "replay/analysis/common/pair_numbering.h"
#include "replay/query/name_parts.h"
#include "replay/query/options.h"
#include "replay/table/columns.h"

namespace qtrtrace {
namespace {

// How a cluster died, without what differs from one time to the next.
struct Demise {
  ObjectId class_object = 0;  // For a static field.
  uint32_t holder_type = kNoIndex;
  uint32_t slot = kNoIndex;
  uint32_t method = kNoIndex;
  Cause cause = Cause::kNone;
  bool cyclic = false;

  bool operator==(const Demise&) const = default;
  template <typename Hash>
  friend Hash AbslHashValue(Hash hash, const Demise& d) {
    return Hash::combine(std::move(hash), d.class_object, d.holder_type, d.slot, d.method, d.cause,
                         d.cyclic);
  }
};

struct Cluster {
  ObjectId key = 0;
  uint64_t event = 0;
  Amount members;
  Demise demise;
  uint32_t key_site = 0;
  StackMark key_callers = 0;  // Known only to the part that has the key itself.

  Object Key() const { return {.site = key_site, .callers = key_callers}; }
};

Demise DemiseOf(const Death& death) {
  return {.class_object = death.cause == Cause::kStatic ? death.holder : 0,
          .holder_type = death.holder_type,
          .slot = death.cause == Cause::kElement ? kNoIndex : death.slot,
          .method = death.method,
          .cause = death.cause};
}

// Gathers the deaths into clusters, and hands on each that the filter lets through.
class ClusterFinder : public ReplayObserver {
 public:
  explicit ClusterFinder(const CommandContext& context)
      : context_(context),
        names_(context.definitions()),
        sites_(context, context.Text("by")),
        min_objects_(std::max<int64_t>(context.Integer("min_objects"), 1)) {}

  Hooks hooks() const override {
    return {.frames = context_.definitions().run->detail >= Detail::kCalls};
  }

  absl::Status OnDeaths(std::span<const Death> deaths) final {
    const Filter& filter = context_.filter;
    for (const Death& death : deaths) {
      const Fate fate = filter.window().EndOf(death).fate;
      if (fate == Fate::kOutlived && filter.Has(death.object)) survivors_.Add(death.object.size);
      if (death.fate != Fate::kDied || death.key_site == kNoIndex ||
          !filter.HasSite(death.key_site) || !filter.HasThread(death.thread) ||
          !filter.HasEvent(death.at.event)) {
        continue;
      }
      if (parts_.empty() || parts_.back().key != death.key) {
        parts_.push_back({death.key, death.at.event, {}, DemiseOf(death), death.key_site});
      }
      if (death.object.id == death.key) parts_.back().key_callers = death.object.callers;
      // The key names the cluster even if it is not the window's.
      if (fate != Fate::kDied || !filter.window().Has(death.object)) continue;
      parts_.back().members.Add(death.object.size);
      parts_.back().demise.cyclic |= death.in_cycle;
    }
    return absl::OkStatus();
  }

  // A cluster comes in several parts if a cycle in it was found late.
  absl::Status OnWatermark(const Moment& /*moment*/) final {
    const auto late = std::ranges::is_sorted_until(parts_, {}, &Cluster::event);
    std::ranges::inplace_merge(parts_, late, {}, &Cluster::event);
    for (auto first = parts_.begin(); first != parts_.end();) {
      const auto last = std::find_if(
          first, parts_.end(), [&](const Cluster& part) { return part.event != first->event; });
      if (last - first > 1) std::ranges::sort(first, last, {}, &Cluster::key);
      while (first != last) {
        Cluster& cluster = *first;
        for (++first; first != last && first->key == cluster.key; ++first) {
          cluster.members += first->members;
          cluster.key_callers |= first->key_callers;
          cluster.demise.cyclic |= first->demise.cyclic;
        }
        if (cluster.members.objects >= min_objects_ && context_.filter.IsUnder(cluster.Key())) {
          OnCluster(cluster, sites_.Of(cluster.Key()));
        }
      }
    }
    parts_.clear();
    return status();
  }

 protected:
  virtual void OnCluster(const Cluster& cluster, uint32_t group) = 0;
  virtual absl::Status status() const { return absl::OkStatus(); }

  TableSchema Schema(std::vector<Column> figures) const {
    figures.insert(figures.end(), {Vital(NameColumn("cause")), Minor({"cyclic", ColumnType::kBool}),
                                   NameColumn("field"), NameColumn("death_site")});
    return sites_.Schema(std::move(figures));
  }

  std::optional<std::string> FieldOf(const Demise& demise) const {
    if (demise.holder_type == kNoIndex) return std::nullopt;
    if (demise.cause == Cause::kElement) {
      return context_.definitions().types[demise.holder_type].name;
    }
    return names_.Slot(demise.holder_type, demise.class_object, demise.slot);
  }

  void EndRowWith(const Demise& demise, TableBuilder& table) const {
    table.AddRow(NameOf(demise.cause), demise.cyclic, FieldOf(demise),
                 MethodOrNull(names_, demise.method));
  }

  const CommandContext& context() const { return context_; }
  const Grouping& sites() const { return sites_; }
  const Amount& survivors() const { return survivors_; }

 private:
  const CommandContext& context_;
  const Names names_;
  Grouping sites_;
  const uint64_t min_objects_;
  std::vector<Cluster> parts_;
  Amount survivors_;
};

class ClusterLister final : public ClusterFinder {
 public:
  explicit ClusterLister(const CommandContext& context)
      : ClusterFinder(context),
        table_(Schema({Vital(IntegerColumn("key")), IntegerColumn("death"), CountColumn("objects"),
                       BytesColumn("bytes")}),
               context.sink) {}

  absl::Status Finish() { return table_.Finish(); }

 private:
  void OnCluster(const Cluster& cluster, uint32_t group) override {
    SharedLine line;
    line.Add(sites().lines()->Of(cluster.Key()));
    sites().AddNames(group, line, table_);
    for (const uint64_t figure :
         {cluster.key, cluster.event, cluster.members.objects, cluster.members.bytes}) {
      table_.Add(figure);
    }
    EndRowWith(cluster.demise, table_);
  }
  absl::Status status() const override { return table_.status(); }

  TableBuilder table_;
};

class ClusterCounter final : public ClusterFinder {
 public:
  using ClusterFinder::ClusterFinder;

  absl::Status Finish() const {
    // The survivors rank as one more kind.
    std::vector<uint32_t> order = Rank(
        kinds_.size() + (survivors().objects != 0 ? 1 : 0),
        [&](uint32_t i) { return i < kinds_.size() ? kinds_[i].members.bytes : survivors().bytes; },
        [](uint32_t /*i*/) { return true; });
    RowLimit::Of(context()).Apply(order, context().sink);

    TableBuilder table(
        Schema({CountColumn("clusters"), CountColumn("objects"), Vital(BytesColumn("bytes")),
                Minor(CountColumn("largest")), Minor(IntegerColumn("key"))}),
        context().sink);
    constexpr std::nullopt_t kNull = std::nullopt;
    for (const uint32_t i : order) {
      if (i == kinds_.size()) {
        for (size_t n = sites().Schema({}).columns.size(); n > 0; --n) table.Add(kNull);
        table.AddRow(1, survivors().objects, survivors().bytes, survivors().objects, kNull, "end",
                     kNull, kNull, kNull);
        continue;
      }
      const auto& [group, demise] = numbers_.pairs()[i];
      const Kind& kind = kinds_[i];
      sites().AddNames(group, table);
      for (const uint64_t figure :
           {kind.clusters, kind.members.objects, kind.members.bytes, kind.largest, kind.key}) {
        table.Add(figure);
      }
      EndRowWith(demise, table);
    }
    return table.Finish();
  }

 private:
  struct Kind {
    uint64_t clusters = 0;
    Amount members;
    uint64_t largest = 0;
    ObjectId key = 0;  // Of the largest.
  };

  void OnCluster(const Cluster& cluster, uint32_t group) override {
    const uint32_t number = numbers_.Number(group, cluster.demise);
    if (number == kinds_.size()) kinds_.emplace_back();
    Kind& kind = kinds_[number];
    ++kind.clusters;
    kind.members += cluster.members;
    if (cluster.members.objects > kind.largest) {
      kind.largest = cluster.members.objects;
      kind.key = cluster.key;
    }
  }

  PairNumbering<Demise> numbers_;
  std::vector<Kind> kinds_;
};

template <typename Finder>
absl::Status FindClusters(CommandContext& context) {
  Finder finder(context);
  QTR_RETURN_IF_ERROR(context.Replay(finder).status());
  return finder.Finish();
}

const CommandRegistration kClustersCommand({
    .name = "clusters",
    .summary = "Objects that die together, and what makes them",
    .description =
        "A cluster dies when one event cuts off its key object. A row sums the clusters whose keys "
        "have one `line`, `site` and `type` and died the same way; `key` is that of the `largest`. "
        "The "
        "`cause` is frame, field, element, static or root, and `end` for what outlived the trace "
        "or window. "
        "Reference counting would not free a `cyclic` cluster. `death_site` needs a trace with "
        "calls. Filters apply to the key's type, site and stack, and to the thread of "
        "death. With a window, a cluster has only the window's objects.",
    .options = {ByOption("What the keys of a row have in common", {"site", "line"}),
                RowLimit::option(),
                {.name = "each",
                 .type = OptionType::kFlag,
                 .help = "List every cluster, in order of death"},
                {.name = "min_objects",
                 .type = OptionType::kInteger,
                 .help = "Leave out smaller clusters",
                 .default_value = int64_t{1}}},
    .filters = kObjectFilters,
    .run =
        [](CommandContext& context) {
          if (!context.Flag("each")) return FindClusters<ClusterCounter>(context);
          if (context.Has("top")) {
            return absl::InvalidArgumentError("--each does not rank; use --min-objects, not --top");
          }
          return FindClusters<ClusterLister>(context);
        },
});

}  // namespace
}  // namespace qtrtrace
