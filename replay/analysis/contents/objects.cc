#include <optional>
#include <string>

#include "qtrtrace/command.h"
#include "qtrtrace/names.h"
#include "qtrtrace/status_macros.h"
#include "qtrtrace/table_builder.h"
#include "replay/table/name_cache.h"

namespace qtrtrace {
namespace {

class ObjectLister final : public ReplayObserver {
 public:
  explicit ObjectLister(CommandContext& context)
      : definitions_(context.definitions()),
        filter_(context.filter),
        names_(definitions_),
        has_ticks_(definitions_.run->detail != Detail::kLifetimes),
        has_times_(context.Flag("times")),
        table_(Schema(), context.sink) {}

  void OnStart(const ReplayState& state) override { clock_ = &state.wall_clock(); }

  absl::Status OnDeaths(std::span<const Death> deaths) override {
    for (const Death& death : deaths) {
      if (filter_.Has(death.object)) AddRow(death);
    }
    return table_.status();
  }

  absl::Status Finish() { return table_.Finish(); }

 private:
  TableSchema Schema() const {
    TableSchema schema{{{"id"},
                        {"type", ColumnType::kName},
                        {"size", ColumnType::kInteger, Unit::kBytes},
                        {"site", ColumnType::kName},
                        {"thread", ColumnType::kName},
                        {"fate", ColumnType::kName},
                        {"cause", ColumnType::kName}}};
    const auto add_clock = [&](const std::string& suffix, Unit unit) {
      schema.columns.push_back({"birth" + suffix, ColumnType::kInteger, unit});
      schema.columns.push_back({"death" + suffix, ColumnType::kInteger, unit});
    };
    add_clock("", Unit::kNone);
    add_clock("_bytes", Unit::kBytes);
    if (has_ticks_) add_clock("_tick", Unit::kNone);
    if (has_times_) add_clock("_time", Unit::kNanos);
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
    table_.Add(fates_(static_cast<uint32_t>(death.fate)));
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
    table_.EndRow();
  }

  const Definitions& definitions_;
  const Filter& filter_;
  const Names names_;
  const bool has_ticks_;
  const bool has_times_;
  const WallClock* clock_ = nullptr;
  TableBuilder table_;
  NameCache types_{table_, 1, [this](uint32_t type) { return definitions_.types[type].name; }};
  NameCache sites_{table_, 3, [this](uint32_t site) { return names_.Site(site); }};
  NameCache threads_{table_, 4, [this](uint32_t i) { return definitions_.threads[i].name; }};
  NameCache fates_{table_, 5, [](uint32_t i) { return std::string(NameOf(static_cast<Fate>(i))); }};
  NameCache causes_{table_, 6,
                    [](uint32_t i) { return std::string(NameOf(static_cast<Cause>(i))); }};
};

absl::Status RunObjects(CommandContext& context) {
  ObjectLister lister(context);
  QTR_RETURN_IF_ERROR(context.Replay(lister).status());
  return lister.Finish();
}

const CommandRegistration kObjectsCommand({
    .name = "objects",
    .summary = "Each object's birth and death",
    .description = "birth and death are event positions, and the _bytes and _tick columns the same "
                   "moments on the other clocks. death is empty if the fate is outlived or "
                   "unknown. Rows come roughly in order of death. The filters select by birth.",
    .options = {{.name = "times",
                 .type = OptionType::kFlag,
                 .help = "Add birth_time and death_time, interpolated from the wall clock"}},
    .filters = kObjectFilters,
    .run = RunObjects,
});

}  // namespace
}  // namespace qtrtrace
