#include <algorithm>
#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "qtrtrace/command.h"
#include "qtrtrace/heap_names.h"
#include "qtrtrace/root_paths.h"
#include "qtrtrace/status_macros.h"
#include "qtrtrace/table_builder.h"
#include "replay/analysis/heap/named_heap.h"
#include "replay/query/options.h"
#include "replay/table/columns.h"

namespace qtrtrace {
namespace {

// More steps than this through the same field, as along a linked list, become one row.
constexpr size_t kMaxStepsListed = 3;

// Ends the replay as soon as it knows the object's fate.
class FateFinder final : public ReplayObserver {
 public:
  FateFinder(ObjectId id, Detail detail) : id_(id), has_calls_(detail >= Detail::kCalls) {}

  Hooks hooks() const override { return {.frames = has_calls_}; }
  absl::Status OnDeaths(std::span<const Death> deaths) override {
    const auto found = std::ranges::find(deaths, id_, [](const Death& d) { return d.object.id; });
    if (found == deaths.end()) return absl::OkStatus();
    death_ = *found;
    return absl::AbortedError("found");
  }

  const std::optional<Death>& death() const { return death_; }

 private:
  ObjectId id_;
  bool has_calls_;
  std::optional<Death> death_;
};

std::string FatalAction(const Death& death, const Names& names) {
  switch (death.cause) {
    case Cause::kField:
    case Cause::kStatic:
      return names.Slot(death.holder_type, death.holder, death.slot) + " was overwritten";
    case Cause::kElement:
      return absl::StrCat("element ", death.slot, " of array ", death.holder, " was overwritten");
    case Cause::kRoot:
      return "its last root was removed";
    case Cause::kStated:
      return "the trace states it";
    default:
      return "a frame let go of it";
  }
}

std::string DescribeFate(const Death& death, const Definitions& definitions) {
  if (death.fate == Fate::kOutlived) return "still reachable at the end";
  if (death.fate == Fate::kUnknown) return "the trace was cut before its death was certain";
  const Names names(definitions);
  std::string text;
  if (death.key != death.object.id && death.key_site != kNoIndex) {
    text = absl::StrCat("with ", definitions.types[definitions.sites[death.key_site].type].name,
                        " ", death.key, ": ");
  }
  absl::StrAppend(&text, FatalAction(death, names));
  if (death.method != kNoIndex) absl::StrAppend(&text, " in ", names.Method(death.method));
  return absl::StrCat(text, " (thread ", definitions.threads[death.thread].name, ")");
}

void AddPath(NamedHeap& named, uint32_t node, TableBuilder& table) {
  const HeapGraph& heap = named.graph();
  const HeapNames& names = named.names();
  const RootPaths& paths = named.paths();
  const RootPath path = paths.To(node);
  const auto add = [&](const char* step, const std::string& how, uint32_t target) {
    table.AddRow(step, how, heap.objects[target].id, names.Describe(target), names.Site(target),
                 heap.objects[target].birth.event, named.Line(target), named.RootName(target));
  };
  const auto how_held = [&](const HeapGraph::Edge& edge) {
    return names.Reference(paths.last_edge(edge.target));
  };
  add("root", names.Reference(paths.last_edge(path.root.node)), path.root.node);
  for (auto edge = path.edges.begin(); edge != path.edges.end(); ++edge) {
    std::string how = how_held(*edge);
    const auto other = std::find_if(edge + 1, path.edges.end(),
                                    [&](const auto& later) { return how_held(later) != how; });
    if (const auto steps = static_cast<size_t>(other - edge); steps > kMaxStepsListed) {
      absl::StrAppend(&how, " (", steps, " times)");
      edge = other - 1;
    }
    add("reference", how, edge->target);
  }
}

absl::Status RunWhy(CommandContext& context) {
  const auto id = static_cast<ObjectId>(context.Integer("id"));
  std::optional<uint64_t> asked;
  if (context.Has("at")) {
    QTR_ASSIGN_OR_RETURN(asked, context.Locate(context.Text("at")));
  }
  FateFinder finder(id, context.definitions().run->detail);
  // Most objects that are asked about outlive the trace, and then one replay is enough.
  const uint64_t stop = asked.value_or(context.trace().event_count());
  HeapKeeper keeper(context);
  ReplayObserver* const observers[] = {&finder, &keeper};
  const absl::Status replayed = context.Replay(observers, {.stops = {stop}}).status();
  if (!finder.death()) {
    QTR_RETURN_IF_ERROR(replayed);
    return absl::NotFoundError(
        absl::StrCat("the trace has no object ", id, "; `objects` and `heap` list the ids"));
  }
  const Death& death = *finder.death();
  const uint64_t birth = death.object.birth.event;
  const bool died = death.fate == Fate::kDied;
  if (asked && (*asked < birth || (died && *asked >= death.at.event))) {
    return absl::FailedPreconditionError(
        absl::StrCat("object ", id, " is not alive at event ", *asked, ": it is born at event ",
                     birth, died ? absl::StrCat(" and dies at event ", death.at.event) : "",
                     "; choose another --at or leave it out"));
  }
  const uint64_t last_alive =
      death.lasts ? death.at.event : std::max(death.at.event, birth + 1) - 1;
  QTR_ASSIGN_OR_RETURN(const auto named, keeper.has_heap() && asked.value_or(last_alive) == stop
                                             ? keeper.Take()
                                             : NamedHeap::At(context, asked.value_or(last_alive)));
  const HeapGraph& heap = named->graph();

  TableBuilder table(
      {{NameColumn("step"), Vital({"how", ColumnType::kText}), IntegerColumn("id"),
        Vital(NameColumn("type")), Minor(NameColumn("site")), Minor(IntegerColumn("event")),
        Vital(NameColumn("line")), Vital(NameColumn("root"))}},
      context.sink);
  const Definitions& definitions = context.definitions();
  // An object that dies at its own birth is in no heap.
  if (const auto found = std::ranges::find(heap.objects, id, &Object::id);
      found != heap.objects.end()) {
    AddPath(*named, found - heap.objects.begin(), table);
  }
  table.AddRow(NameOf(death.fate), DescribeFate(death, definitions), id,
               definitions.types[death.object.type].name,
               Names(definitions).Site(death.object.site),
               died ? std::optional(death.at.event) : std::nullopt,
               named->lines().Name(named->lines().Of(death.object)), std::nullopt);
  return table.Finish();
}

const CommandRegistration kWhyCommand({
    .name = "why",
    .summary = "What keeps an object alive, and what ends its life",
    .description = "A row for each step of a shortest path from a root, with the `event` at which "
                   "that step's object was born. `root` names a frame, a thread or a thread-local. "
                   "The last row is the object's fate.",
    .options = {{.name = "id",
                 .type = OptionType::kInteger,
                 .help = "The object, as `objects`, `heap` or `leaks` gives it",
                 .required = true,
                 .positional = true},
                AtOption("The moment of the path, if not the object's last", {})},
    .filters = kAppOption,
    .run = RunWhy,
});

}  // namespace
}  // namespace qtrtrace
