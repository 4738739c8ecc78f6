#include <algorithm>
#include <cmath>
#include <vector>

#include "qtrtrace/command.h"
#include "qtrtrace/status_macros.h"
#include "replay/analysis/common/amounts.h"
#include "replay/analysis/common/grouping.h"
#include "replay/engine/graph/growing_array.h"
#include "replay/query/options.h"
#include "replay/table/columns.h"

namespace qtrtrace {
namespace {

class DragMeter final : public ReplayObserver {
 public:
  DragMeter(const Filter& filter, Grouping& grouping) : filter_(filter), grouping_(grouping) {}

  Hooks hooks() const override {
    return {.events = kBirthKinds | KindMask({EventKind::kFieldStore, EventKind::kElementStore,
                                              EventKind::kCopy}),
            .latest_events = KindMask({EventKind::kUse, EventKind::kEnter})};
  }

  void OnStart(const ReplayState& state) override { state_ = &state; }

  // Being stored somewhere is no use of an object; being stored into is.
  void OnEvent(const Event& event, ObjectIndex first, ObjectIndex second) override {
    if (IsBirth(event.kind)) {
      allocated_ = state_->now().bytes;
    } else if (event.kind == EventKind::kCopy) {
      last_uses_[second] = allocated_;
    }
    last_uses_[first] = allocated_;
  }

  absl::Status OnDeaths(std::span<const Death> deaths) override {
    for (const Death& death : deaths) {
      const Object& object = death.object;
      if (!filter_.Has(object) || death.fate == Fate::kUnknown) continue;
      // What is used after the window was not kept in vain during it.
      const uint64_t end = filter_.window().EndOf(death).at.bytes;
      const uint64_t last_use = std::min(last_uses_[object.index], end);
      const auto size = static_cast<double>(object.size);
      Row& row = grouping_.RowOf(object, rows_);
      row.allocated.Add(object.size);
      row.drag += size * static_cast<double>(end - last_use);
      row.footprint += size * static_cast<double>(end - object.birth.bytes);
    }
    return absl::OkStatus();
  }

  absl::Status Write(RowLimit limit, TableSink& sink) const {
    std::vector<uint32_t> order =
        Rank(rows_.size(), [&](uint32_t group) { return rows_[group].drag; });
    limit.Apply(order, sink);
    TableBuilder table(
        grouping_.Schema({CountColumn("objects"), BytesColumn("bytes"),
                          Vital(BytesColumn("wasted_bytes")), BytesColumn("mean_drag"),
                          PercentColumn("idle"), Minor({"drag", ColumnType::kReal})}),
        sink);
    uint64_t length = filter_.window().is_whole() ? allocated_ : 0;
    for (const auto& [begin, end] : filter_.window().stretches()) length += end.bytes - begin.bytes;
    for (const uint32_t group : order) {
      const Row& row = rows_[group];
      const auto divided_by = [&](uint64_t bytes) {
        return std::llround(row.drag / static_cast<double>(bytes));
      };
      grouping_.AddNames(group, table);
      table.AddRow(row.allocated.objects, row.allocated.bytes, divided_by(length),
                   divided_by(row.allocated.bytes), Percent(row.drag, row.footprint), row.drag);
    }
    return table.Finish();
  }

 private:
  struct Row {
    Amount allocated;
    double drag = 0;       // Bytes times bytes, which can pass 2^64.
    double footprint = 0;  // The same over whole lifetimes.
  };

  const Filter& filter_;
  Grouping& grouping_;
  const ReplayState* state_ = nullptr;
  uint64_t allocated_ = 0;
  GrowingArray<uint64_t> last_uses_;
  std::vector<Row> rows_;
};

absl::Status RunDrag(CommandContext& context) {
  QTR_RETURN_IF_ERROR(context.Require(Detail::kUses, "drag"));
  Grouping grouping(context, context.Text("by"));
  DragMeter meter(context.filter, grouping);
  QTR_RETURN_IF_ERROR(context.Replay(meter).status());
  return meter.Write(RowLimit::Of(context), context.sink);
}

const CommandRegistration kDragCommand({
    .name = "drag",
    .summary = "Memory that stays reachable after its last use",
    .description =
        "Worst first. `drag` sums each object's size times the bytes allocated between its last "
        "use and its death or the end of the trace or window. `wasted_bytes` is the drag averaged "
        "over the "
        "run or window, `mean_drag` averaged over the bytes allocated here, and `idle` its share "
        "of their "
        "whole lives. Needs a trace recorded with --detail uses.",
    .options = {ByOption("What a row stands for", {"site", "line", "type", "package"}),
                RowLimit::option()},
    .filters = kObjectFilters,
    .run = RunDrag,
});

}  // namespace
}  // namespace qtrtrace
