#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "qtrtrace/command.h"
#include "qtrtrace/names.h"
#include "qtrtrace/status_macros.h"
#include "qtrtrace/table_builder.h"
#include "replay/analysis/calls/context_tree.h"
#include "replay/analysis/common/amounts.h"
#include "replay/engine/graph/growing_array.h"
#include "replay/table/columns.h"
#include "replay/table/name_cache.h"

namespace qtrtrace {
namespace {

constexpr double kPercentToRead = 1;

// Filled on another thread, ahead of the replay, so it keeps its cache lines to itself.
struct alignas(64) CountedContexts {
  ContextTree contexts;
  std::vector<uint64_t> calls = {0};
};

class CallTree final : public ReplayObserver {
 public:
  CallTree(const CommandContext& context, CountedContexts& counted)
      : definitions_(context.definitions()), filter_(context.filter), counted_(counted) {}

  Hooks hooks() const override {
    const auto enter = [&counted = counted_](uint64_t caller, uint32_t method) -> uint64_t {
      const uint32_t context = counted.contexts.Child(caller, method);
      if (context == counted.calls.size()) counted.calls.push_back(0);
      ++counted.calls[context];
      return context;
    };
    return {.tag_frame = enter, .tags_every_frame = true};
  }

  void OnStart(const ReplayState& state) override { state_ = &state; }

  absl::Status OnDeaths(std::span<const Death> deaths) override {
    for (const Death& death : deaths) {
      const Object& object = death.object;
      if (!filter_.Has(object) || IsInitial(definitions_, object)) continue;
      flows_[state_->FrameOf(object.index).tag].born.Add(object.size);
      if (death.fate == Fate::kDied) flows_[death.frame_tag].died.Add(object.size);
    }
    return absl::OkStatus();
  }

  // Depth first, with the children that allocate most first.
  absl::Status Write(double min_percent, TableSink& sink) {
    const ContextTree& contexts = counted_.contexts;
    contexts.NoteOverflow(sink);
    std::vector<Flow> totals(contexts.size());
    for (uint32_t context = 0; context < contexts.size(); ++context)
      totals[context] = flows_[context];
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

    TableBuilder table(
        {{IntegerColumn("id"), IntegerColumn("parent"), CountColumn("calls"),
          CountColumn("born_objects"), BytesColumn("born_bytes"), CountColumn("died_objects"),
          BytesColumn("died_bytes"), BytesColumn("total_born_bytes"),
          BytesColumn("total_died_bytes"), IntegerColumn("depth"), NameColumn("method")}},
        sink);
    const Names names(definitions_);
    constexpr size_t kMethodColumn = 10;
    const auto spell = [&](uint32_t method) {
      return method == kNoIndex ? "(all)" : names.Method(method);
    };
    NameCache methods(table, kMethodColumn, spell);
    std::vector<std::pair<uint32_t, size_t>> pending = {{0, 0}};
    while (!pending.empty() && table.status().ok()) {
      const auto [context, depth] = pending.back();
      pending.pop_back();
      if (next_sibling[context] != kNoIndex) pending.emplace_back(next_sibling[context], depth);
      if (first_child[context] != kNoIndex) pending.emplace_back(first_child[context], depth + 1);
      const auto [parent, method] = contexts[context];
      const auto& [born, died] = flows_[context];
      table.AddRow(context, context == 0 ? std::nullopt : std::optional(parent),
                   counted_.calls[context], born.objects, born.bytes, died.objects, died.bytes,
                   totals[context].born.bytes, totals[context].died.bytes, depth,
                   context == 0 || sink.is_for_reading()
                       ? table.Intern(kMethodColumn, std::string(depth, ' ') + spell(method))
                       : methods(method));
    }
    return table.Finish();
  }

 private:
  struct Flow {
    Amount born;
    Amount died;
  };

  const Definitions& definitions_;
  const Filter& filter_;
  CountedContexts& counted_;
  const ReplayState* state_ = nullptr;
  GrowingArray<Flow> flows_;
};

absl::Status RunCalls(CommandContext& context) {
  QTR_RETURN_IF_ERROR(context.Require(Detail::kCalls, "calls"));
  CountedContexts counted;
  CallTree tree(context, counted);
  QTR_RETURN_IF_ERROR(context.Replay(tree).status());
  const bool is_brief = !context.Has("min_percent") && context.sink.is_for_reading();
  if (is_brief) context.sink.Note("Showing the paths with 1% of all bytes; see --min-percent.");
  return tree.Write(is_brief ? kPercentToRead : context.Real("min_percent"), context.sink);
}

const CommandRegistration kCallsCommand({
    .name = "calls",
    .summary = "The calling-context tree, with what is born and what dies in each node",
    .description =
        "A row for each call path in or under which something is born or dies, depth first. The "
        "totals include the paths under it. A method that calls itself stays in its node. Filters "
        "choose the objects; `calls` counts all calls. Needs a trace recorded with --detail calls.",
    .options = {{.name = "min_percent",
                 .type = OptionType::kReal,
                 .help = "Leave out paths with a smaller share of all bytes (default: 1 in a text "
                         "table, otherwise 0)"}},
    .filters = kObjectFilters,
    .run = RunCalls,
});

}  // namespace
}  // namespace qtrtrace
