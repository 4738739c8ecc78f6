#include <functional>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "qtrtrace/command.h"
#include "qtrtrace/names.h"
#include "qtrtrace/status_macros.h"
#include "qtrtrace/table_builder.h"
#include "replay/analysis/calls/context_tree.h"
#include "replay/analysis/calls/profiler.h"
#include "replay/analysis/common/amounts.h"
#include "replay/engine/graph/growing_array.h"
#include "replay/table/columns.h"
#include "replay/table/name_cache.h"

namespace qtrtrace {
namespace {

constexpr double kPercentToRead = 1;

struct CallFlow {
  Amount born;
  Amount died;
};

// What is counted ahead of the replay, on another thread, keeps its cache lines to itself.
struct alignas(64) CountedContexts {
  // Marks the tag of a frame without a node. The other bits are its nearest caller that has one.
  static constexpr uint64_t kUnlisted = uint64_t{1} << 32;
  // Nodes beyond those that allocate most are given out at first, and as many again bit by bit.
  static constexpr uint32_t kSpareNodes = 1 << 20;

  uint64_t Enter(uint64_t caller, uint32_t method) {
    if (entries++ == window_edges[edges_passed]) ++edges_passed;
    if (--calls_to_next_node == 0) {
      calls_to_next_node = calls_per_node;
      ++most;
    }
    if (caller >= kUnlisted) return caller;
    const uint32_t context = contexts.Child(caller, method, most);
    if (context == kNoIndex) {
      is_full = true;
      return caller | kUnlisted;
    }
    if (context == calls.size()) calls.push_back(0);
    calls[context] += 1 - edges_passed % 2;
    return context;
  }

  ContextTree contexts;
  std::vector<uint64_t> calls;  // Empty if the trace has none.
  // The numbers of the entries at which the window is left and entered again, in turn.
  std::vector<uint64_t> window_edges = {UINT64_MAX};
  size_t edges_passed = 0;
  uint64_t entries = 0;
  uint32_t most = 0;
  uint64_t calls_per_node = 1;
  uint64_t calls_to_next_node = 1;
  bool is_full = false;
};

class CallFlows final : public ReplayObserver {
 public:
  CallFlows(const CommandContext& context, CountedContexts& counted, GrowingArray<CallFlow>& flows)
      : context_(context), counted_(counted), flows_(flows) {}

  Hooks hooks() const override {
    return {.tag_frame = std::bind_front(&CountedContexts::Enter, &counted_),
            .tags_every_frame = true};
  }

  void OnStart(const ReplayState& state) override { state_ = &state; }

  absl::Status OnDeaths(std::span<const Death> deaths) override {
    for (const Death& death : deaths) {
      const Object& object = death.object;
      if (!context_.filter.Has(object) || IsInitial(context_.definitions(), object)) continue;
      flows_[static_cast<uint32_t>(state_->FrameOf(object.index).tag)].born.Add(object.size);
      if (context_.filter.window().EndOf(death).fate != Fate::kDied) continue;
      flows_[static_cast<uint32_t>(death.frame_tag)].died.Add(object.size);
    }
    return absl::OkStatus();
  }

 private:
  const CommandContext& context_;
  CountedContexts& counted_;
  GrowingArray<CallFlow>& flows_;
  const ReplayState* state_ = nullptr;
};

// Frames are tagged in the order of their entries, but are not told their thread or position.
absl::StatusOr<std::vector<uint64_t>> FindWindowEdges(const CommandContext& context) {
  std::vector<uint64_t> edges;
  uint64_t entries = 0;
  Window::Walker walker(context.filter.window());
  const TraceReader& trace = context.trace();
  QTR_RETURN_IF_ERROR(trace.ForEachBatch([&](const EventBatch& batch) {
    for (const Event& event : batch) {
      if (InfoOf(event.kind).effect != EventEffect::kCall) continue;
      if (walker.Has(event.thread, event.position) != (edges.size() % 2 == 0)) {
        edges.push_back(entries);
      }
      ++entries;
    }
    return ReportProgress(context.progress, "Seeking",
                          static_cast<double>(batch.first_event) / (trace.event_count() + 1));
  }));
  edges.push_back(UINT64_MAX);
  return edges;
}

absl::Status CountFromCalls(CommandContext& context, CountedContexts& counted,
                            GrowingArray<CallFlow>& flows) {
  constexpr uint32_t kSpareNodes = CountedContexts::kSpareNodes;
  const uint64_t most_calls = context.trace().event_count() / 2;
  if (most_calls > kSpareNodes) {
    // The paths that allocate most get their nodes first, however late they come.
    LightPaths light;
    QTR_ASSIGN_OR_RETURN(const AllocationProfile heavy,
                         MakeProfile(context, {.prefers_calls = true}, light));
    counted.contexts = ContextTree(heavy.contexts);
  }
  if (!context.filter.window().is_whole()) {
    QTR_ASSIGN_OR_RETURN(counted.window_edges, FindWindowEdges(context));
  }
  counted.calls.resize(counted.contexts.size());
  counted.most = counted.contexts.size() + kSpareNodes;
  counted.calls_per_node = most_calls / kSpareNodes + 1;
  CallFlows observer(context, counted, flows);
  QTR_RETURN_IF_ERROR(context.Replay(observer).status());
  if (counted.is_full) {
    context.sink.Note(
        "There are too many call paths to give them all. Those that allocate most are kept; "
        "others count as their nearest caller, at least for a while. The total is exact.");
  }
  return absl::OkStatus();
}

absl::Status CountFromStacks(const CommandContext& context, ContextTree& contexts,
                             GrowingArray<CallFlow>& flows) {
  LightPaths light;
  QTR_ASSIGN_OR_RETURN(const AllocationProfile profile, MakeProfile(context, {}, light));
  light.Note(profile, context.sink);
  contexts = ContextTree(profile.contexts);
  const std::vector<uint32_t> namesakes = FirstNamesakes(context.definitions());
  for (const AllocationProfile::Sample& sample : profile.samples) {
    const uint32_t method = context.definitions().sites[sample.site].method;
    const uint32_t node =
        method == kNoIndex ? sample.context : contexts.Child(sample.context, namesakes[method]);
    flows[node].born += {sample.objects, sample.bytes};
  }
  return absl::OkStatus();
}

TableSchema CallsSchema(bool has_calls) {
  TableSchema schema{{IntegerColumn("id"), Minor(IntegerColumn("parent")), CountColumn("calls"),
                      CountColumn("born_objects"), BytesColumn("born_bytes"),
                      Minor(CountColumn("died_objects")), Minor(BytesColumn("died_bytes")),
                      Vital(BytesColumn("total_born_bytes")), BytesColumn("total_died_bytes"),
                      Vital(IntegerColumn("depth")), Vital(NameColumn("method"))}};
  std::erase_if(schema.columns, [&](const Column& column) {
    return !has_calls && (column.name == "calls" || column.name.find("died") != std::string::npos);
  });
  return schema;
}

// Depth first, with the children that allocate most first.
absl::Status WriteCalls(const CountedContexts& counted, const GrowingArray<CallFlow>& flows,
                        double min_percent, const CommandContext& command) {
  const ContextTree& contexts = counted.contexts;
  std::vector<CallFlow> totals(contexts.size());
  for (uint32_t context = 0; context < contexts.size(); ++context) {
    totals[context] = flows.Get(context);
  }
  for (uint32_t context = contexts.size() - 1; context > 0; --context) {
    totals[contexts[context].parent].born += totals[context].born;
    totals[contexts[context].parent].died += totals[context].died;
  }
  const double min_bytes = min_percent / 100 * static_cast<double>(totals[0].born.bytes);
  const std::vector<uint32_t> ranked = Rank(
      contexts.size(), [&](uint32_t context) { return totals[context].born.bytes; },
      [&](uint32_t context) {
        const auto& [born, died] = totals[context];
        return context != 0 && born.objects + died.objects != 0 &&
               static_cast<double>(std::max(born.bytes, died.bytes)) >= min_bytes;
      });
  std::vector<uint32_t> first_child(contexts.size(), kNoIndex);
  std::vector<uint32_t> next_sibling(contexts.size(), kNoIndex);
  for (size_t i = ranked.size(); i-- > 0;) {
    next_sibling[ranked[i]] = std::exchange(first_child[contexts[ranked[i]].parent], ranked[i]);
  }

  const bool has_calls = !counted.calls.empty();
  const TableSchema schema = CallsSchema(has_calls);
  const size_t method_column = schema.columns.size() - 1;
  TableBuilder table(schema, command.sink);
  const Names names(command.definitions());
  NameCache methods(table, method_column, [&](uint32_t method) { return names.Method(method); });
  struct Visit {
    uint32_t context;
    size_t depth;
    size_t indent;
  };
  std::vector<Visit> pending = {{0, 0, 0}};
  while (!pending.empty() && table.status().ok()) {
    const auto [context, depth, indent] = pending.back();
    pending.pop_back();
    const uint32_t parent = contexts[context].parent;
    const uint32_t method = contexts[context].method;
    if (next_sibling[context] != kNoIndex)
      pending.push_back({next_sibling[context], depth, indent});
    if (const uint32_t child = first_child[context]; child != kNoIndex) {
      // A framework's long chain of single calls would push the names off the screen.
      const bool is_chain = context != 0 && next_sibling[child] == kNoIndex &&
                            first_child[parent] == context && next_sibling[context] == kNoIndex;
      pending.push_back({child, depth + 1, is_chain ? indent : indent + 1});
    }
    const auto [born, died] = flows.Get(context);
    const auto add_if_calls = [&](uint64_t figure) {
      if (has_calls) table.Add(figure);
    };
    table.Add(context);
    table.Add(context == 0 ? std::nullopt : std::optional(parent));
    add_if_calls(has_calls ? counted.calls[context] : 0);
    table.Add(born.objects);
    table.Add(born.bytes);
    add_if_calls(died.objects);
    add_if_calls(died.bytes);
    table.Add(totals[context].born.bytes);
    add_if_calls(totals[context].died.bytes);
    table.Add(depth);
    if (method != kNoIndex && !command.sink.is_for_reading()) {
      table.AddRow(methods(method));
    } else {
      const std::string name = context == 0 ? "(all)" : CallerName(names, method);
      table.AddRow(std::string(command.sink.is_for_reading() ? indent : 0, ' ') + name);
    }
  }
  return table.Finish();
}

absl::Status RunCalls(CommandContext& context) {
  const RunInfo& run = *context.definitions().run;
  CountedContexts counted;
  GrowingArray<CallFlow> flows;
  if (run.detail >= Detail::kCalls) {
    QTR_RETURN_IF_ERROR(CountFromCalls(context, counted, flows));
  } else if (run.has_stacks) {
    QTR_RETURN_IF_ERROR(CountFromStacks(context, counted.contexts, flows));
  } else {
    return absl::FailedPreconditionError(
        "calls needs stacks, which this trace lacks; record with --stacks full or --detail calls");
  }
  const bool is_brief = !context.Has("min_percent") && context.sink.is_for_reading();
  if (is_brief) context.sink.Note("Showing the paths with 1% of all bytes; see --min-percent.");
  return WriteCalls(counted, flows, is_brief ? kPercentToRead : context.Real("min_percent"),
                    context);
}

const CommandRegistration kCallsCommand({
    .name = "calls",
    .summary = "The calling-context tree, with what is born and what dies in each node",
    .description =
        "A row for each call path in or under which something is born, depth first. The totals "
        "include the paths under it. A method that calls itself stays in its node. A trace "
        "recorded with --detail calls adds the JDK's frames, what dies in each node, and `calls`, "
        "which counts all calls in the window, whatever objects the filters choose.",
    .options = {{.name = "min_percent",
                 .type = OptionType::kReal,
                 .help = "Leave out paths with a smaller share of all bytes (default: 1 in a text "
                         "table, otherwise 0)"}},
    .filters = kObjectFilters & ~kAppOption,
    .run = RunCalls,
});

}  // namespace
}  // namespace qtrtrace
