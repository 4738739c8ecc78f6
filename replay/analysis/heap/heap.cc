#include <optional>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "qtrtrace/command.h"
#include "qtrtrace/dominators.h"
#include "qtrtrace/heap_names.h"
#include "qtrtrace/status_macros.h"
#include "replay/analysis/common/amounts.h"
#include "replay/analysis/common/grouping.h"
#include "replay/analysis/heap/heap_tree.h"
#include "replay/analysis/heap/named_heap.h"
#include "replay/query/options.h"
#include "replay/table/columns.h"
#include "replay/table/name_cache.h"

namespace qtrtrace {
namespace {

absl::Status WriteHeapObjects(NamedHeap& named, CommandContext& context) {
  const HeapGraph& heap = named.graph();
  const DominatorTree tree(heap);
  std::vector<uint32_t> order = Rank(
      heap.objects.size(), [&](uint32_t node) { return tree.retained_bytes(node); },
      [&](uint32_t node) { return context.filter.Has(heap.objects[node]); });
  RowLimit::Of(context).Apply(order, context.sink);

  const HeapNames& names = named.names();
  TableBuilder table({{IntegerColumn("id"), Vital(NameColumn("type")), Minor(BytesColumn("size")),
                       Minor(CountColumn("retained_objects")), Vital(BytesColumn("retained_bytes")),
                       Minor(IntegerColumn("dominator")), Vital(NameColumn("held_by")),
                       Minor(NameColumn("site")), Vital(NameColumn("line")), NameColumn("root")}},
                     context.sink);
  NameCache types(table, 1, [&](uint32_t type) { return context.definitions().types[type].name; });
  NameCache sites(table, 7, [&](uint32_t site) { return names.names().Site(site); });
  NameCache lines(table, 8, [&](uint32_t line) { return named.lines().Name(line); });
  for (const uint32_t node : order) {
    const uint32_t dominator = tree.dominator(node);
    const Object& object = heap.objects[node];
    const NameCode type =
        names.ClassOf(node).empty() ? types(object.type) : table.Intern(1, names.Describe(node));
    table.AddRow(object.id, type, object.size, tree.retained_objects(node),
                 tree.retained_bytes(node),
                 dominator == kNoIndex ? std::nullopt : std::optional(heap.objects[dominator].id),
                 names.Reference(named.paths().last_edge(node)), sites(object.site),
                 lines(named.lines().Of(object)), named.RootName(node));
    QTR_RETURN_IF_ERROR(table.status());
  }
  return table.Finish();
}

absl::Status WriteHeapGroups(const HeapGraph& heap, Grouping& grouping, CommandContext& context) {
  std::vector<uint32_t> groups;
  std::vector<Amount> live;
  for (const Object& object : heap.objects) {
    groups.push_back(context.filter.Has(object) ? grouping.Of(object) : kNoIndex);
    if (groups.back() != kNoIndex) grouping.RowOf(object, live).Add(object.size);
  }
  const std::vector<uint64_t> retained =
      DominatorTree(heap).RetainedByGroup(groups, grouping.size());
  std::vector<uint32_t> order = Rank(
      live.size(), [&](uint32_t group) { return retained[group]; },
      [&](uint32_t group) { return live[group].objects != 0; });
  RowLimit::Of(context).Apply(order, context.sink);

  TableBuilder table(grouping.Schema({CountColumn("objects"), BytesColumn("bytes"),
                                      BytesColumn("retained_bytes")}),
                     context.sink);
  for (const uint32_t group : order) {
    grouping.AddNames(group, table);
    table.AddRow(live[group].objects, live[group].bytes, retained[group]);
  }
  return table.Finish();
}

absl::Status RunHeap(CommandContext& context) {
  const bool by_object = context.Text("by") == "object";
  if (context.Flag("tree") && !by_object) {
    return absl::InvalidArgumentError("--tree makes its own groups; leave out --by");
  }
  QTR_ASSIGN_OR_RETURN(const uint64_t position, context.Locate(context.Text("at")));
  if (!context.filter.window().is_whole() && context.sink.is_for_reading()) {
    context.sink.Note(absl::StrCat("These are the window's objects. For the whole heap, give --at ",
                                   position, " and no window."));
  }
  std::optional<Grouping> grouping;
  if (!by_object) grouping.emplace(context, context.Text("by"));
  QTR_ASSIGN_OR_RETURN(const auto heap, NamedHeap::At(context, position));
  if (grouping) return WriteHeapGroups(heap->graph(), *grouping, context);
  return context.Flag("tree") ? WriteHeapTree(*heap, context) : WriteHeapObjects(*heap, context);
}

const CommandRegistration kHeapCommand({
    .name = "heap",
    .summary = "The live heap at a moment, with retained sizes",
    .description = "Most retained bytes first. An object retains what would die with it, and its "
                   "`dominator` is the nearest object that retains it. `held_by` is the last step "
                   "of a shortest path from a root; `why` gives the whole path. `root` names the "
                   "frame, thread or thread-local that holds an object. A group retains "
                   "what any one of its objects does.",
    .options = {AtOption("The moment", std::string("peak")),
                ByOption("What a row stands for",
                         {"object", "type", "site", "line", "package", "all"}),
                {.name = "tree",
                 .type = OptionType::kFlag,
                 .help = "Show the dominator tree, with collections folded"},
                RowLimit::option()},
    .filters = kObjectFilters,
    .run = RunHeap,
});

}  // namespace
}  // namespace qtrtrace
