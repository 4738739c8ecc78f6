#include <algorithm>
#include <memory>
#include <optional>
#include <string>

#include "qtrtrace/command.h"
#include "qtrtrace/names.h"
#include "qtrtrace/stacks.h"
#include "qtrtrace/status_macros.h"
#include "qtrtrace/table_builder.h"
#include "replay/engine/graph/growing_array.h"
#include "replay/table/columns.h"
#include "replay/table/name_cache.h"

namespace qtrtrace {
namespace {

bool IsWith(const CommandContext& context, const std::string& extra) {
  return std::ranges::count(context.Texts("with"), extra) != 0;
}

class ObjectLister final : public ReplayObserver {
 public:
  explicit ObjectLister(CommandContext& context)
      : definitions_(context.definitions()),
        filter_(context.filter),
        names_(definitions_),
        has_ticks_(definitions_.run->detail != Detail::kLifetimes),
        has_times_(context.Flag("times") || IsWith(context, "times")),
        lines_(context.lines()),
        stacks_(IsWith(context, "stack") ? std::make_unique<Stacks>(context.trace()) : nullptr),
        table_(Schema(), context.sink) {}

  void OnStart(const ReplayState& state) override { clock_ = &state.wall_clock(); }

  absl::Status OnBirths(std::span<const Object> births) override {
    if (stacks_ == nullptr) return absl::OkStatus();
    for (const Object& object : births) {
      if (!filter_.Has(object)) continue;
      QTR_ASSIGN_OR_RETURN(stack_of_[object.index], stacks_->Of(object));
    }
    return absl::OkStatus();
  }

  absl::Status OnDeaths(std::span<const Death> deaths) override {
    for (const Death& death : deaths) {
      if (filter_.Has(death.object)) AddRow(death);
    }
    return table_.status();
  }

  absl::Status Finish() { return table_.Finish(); }

 private:
  TableSchema Schema() const {
    TableSchema schema{{IntegerColumn("id"), Vital(NameColumn("type")), Vital(BytesColumn("size")),
                        NameColumn("site"), Minor(NameColumn("thread")), Vital(NameColumn("fate")),
                        NameColumn("cause")}};
    const auto add_clock = [&](const std::string& suffix, Unit unit) {
      schema.columns.push_back({"birth" + suffix, ColumnType::kInteger, unit});
      schema.columns.push_back({"death" + suffix, ColumnType::kInteger, unit});
    };
    add_clock("", Unit::kNone);
    add_clock("_bytes", Unit::kBytes);
    if (has_ticks_) add_clock("_tick", Unit::kNone);
    if (has_times_) add_clock("_time", Unit::kNanos);
    schema.columns.push_back(Vital(NameColumn("line")));
    if (stacks_ != nullptr) schema.columns.push_back(Vital({"stack", ColumnType::kText}));
    return schema;
  }

  void AddRow(const Death& death) {
    const Object& object = death.object;
    const bool died = death.fate == Fate::kDied;
    table_.Add(object.id);
    table_.Add(types_(object.type));
    table_.Add(object.size);
    table_.Add(sites_(object.site));
    table_.Add(threads_(object.thread));
    table_.Add(fates_(static_cast<uint32_t>(filter_.window().EndOf(death).fate)));
    died ? table_.Add(causes_(static_cast<uint32_t>(death.cause))) : table_.Add(std::nullopt);
    const auto add_clock = [&](uint64_t birth, uint64_t end) {
      table_.Add(birth);
      died ? table_.Add(end) : table_.Add(std::nullopt);
    };
    add_clock(object.birth.event, death.at.event);
    add_clock(object.birth.bytes, death.at.bytes);
    if (has_ticks_) add_clock(object.birth.ticks, death.at.ticks);
    if (has_times_ && clock_->empty()) {
      table_.Add(std::nullopt);
      table_.Add(std::nullopt);
    } else if (has_times_) {
      add_clock(clock_->NanosAt(object.birth.event), clock_->NanosAt(death.at.event));
    }
    table_.Add(line_names_(lines_.Of(object)));
    if (stacks_ != nullptr) table_.Add(Spell(stack_of_[object.index]));
    table_.EndRow();
  }

  std::string_view Spell(uint32_t stack) {
    if (std::exchange(spelled_stack_, stack) == stack) return spelled_;
    spelled_ = names_.Site(stacks_->SiteOf(stack));
    for (const CallSite& caller : stacks_->CallersOf(stack)) {
      spelled_.append(1, ';').append(names_.Frame(caller));
    }
    return spelled_;
  }

  const Definitions& definitions_;
  const Filter& filter_;
  const Names names_;
  const bool has_ticks_;
  const bool has_times_;
  const Lines& lines_;
  const std::unique_ptr<Stacks> stacks_;
  GrowingArray<uint32_t> stack_of_;
  uint32_t spelled_stack_ = kNoIndex;
  std::string spelled_;
  const WallClock* clock_ = nullptr;
  TableBuilder table_;
  NameCache types_{table_, 1, [this](uint32_t type) { return definitions_.types[type].name; }};
  NameCache sites_{table_, 3, [this](uint32_t site) { return names_.Site(site); }};
  NameCache threads_{table_, 4, [this](uint32_t i) { return definitions_.threads[i].name; }};
  NameCache fates_{table_, 5, [](uint32_t i) { return std::string(NameOf(static_cast<Fate>(i))); }};
  NameCache causes_{table_, 6,
                    [](uint32_t i) { return std::string(NameOf(static_cast<Cause>(i))); }};
  NameCache line_names_{table_, Schema().columns.size() - (stacks_ != nullptr ? 2 : 1),
                        [this](uint32_t line) { return lines_.Name(line); }};
};

absl::Status RunObjects(CommandContext& context) {
  if (IsWith(context, "stack") && !context.lines().knows_callers()) {
    context.sink.Note("This trace has no stacks, so `stack` is the site.");
  }
  ObjectLister lister(context);
  QTR_RETURN_IF_ERROR(context.Replay(lister).status());
  return lister.Finish();
}

const CommandRegistration kObjectsCommand({
    .name = "objects",
    .summary = "Each object's birth and death",
    .description = "birth and death are event positions, and the _bytes and _tick columns the same "
                   "moments on the other clocks. death is empty if the trace does not "
                   "show it. What outlives a window has the fate outlived, even if it dies later. "
                   "Rows come roughly in order of death. The filters select by birth. "
                   "line is the nearest frame of your own code, and stack has every frame, "
                   "innermost first and joined by semicolons.",
    .options = {{.name = "with",
                 .type = OptionType::kTexts,
                 .help = "Further columns",
                 .choices = {"stack", "times"}},
                {.name = "times",
                 .type = OptionType::kFlag,
                 .help = "Add birth_time and death_time, interpolated from the wall clock"}},
    .filters = kObjectFilters,
    .run = RunObjects,
});

}  // namespace
}  // namespace qtrtrace
