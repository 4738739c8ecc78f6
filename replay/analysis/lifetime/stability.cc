#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "qtrtrace/command.h"
#include "qtrtrace/names.h"
#include "qtrtrace/status_macros.h"
#include "qtrtrace/table_builder.h"
#include "replay/analysis/common/amounts.h"
#include "replay/engine/graph/growing_array.h"
#include "replay/query/options.h"
#include "replay/table/columns.h"

namespace qtrtrace {
namespace {

class StabilityMeter final : public ReplayObserver {
 public:
  explicit StabilityMeter(const CommandContext& context)
      : definitions_(context.definitions()), filter_(context.filter), names_(definitions_) {
    for (const Type& type : definitions_.types) {
      std::vector<uint32_t>& fields = fields_by_type_.emplace_back();
      if (type.kind == TypeKind::kReferenceArray) fields.push_back(FieldNamed(type.name));
      for (const std::string& name : type.fields) fields.push_back(FieldNamed(name));
    }
  }

  Hooks hooks() const override { return {.events = kBirthKinds, .stores = true}; }
  void OnStart(const ReplayState& state) override { state_ = &state; }

  void OnEvent(const Event& event, ObjectIndex born, ObjectIndex /*unused*/) override {
    objects_[born] = {.site = event.operand};
  }

  void OnStore(const Store& store) override {
    if (store.weak || store.value == store.old_value) return;
    const uint32_t field = FieldOf(store);
    Field& counts = fields_[field];
    if (store.old_value != 0) ++(store.value != 0 ? counts.overwritten : counts.cleared);
    if (store.value == 0) return;
    ++counts.targets;

    Known& target = objects_[store.value];
    if (target.first_holder == 0) {
      target.first_holder = store.holder;
      target.first_field = field;
    } else if (target.first_field == kUncounted || target.first_holder != store.holder ||
               target.first_field != field) {
      ++counts.shared;
      ++fields_[std::exchange(target.first_field, kUncounted)].shared;
    }
  }

  absl::Status Write(RowLimit limit, TableSink& sink) const {
    std::vector<uint32_t> order =
        Rank(fields_.size(), [&](uint32_t i) { return i == kUncounted ? 0 : fields_[i].targets; });
    limit.Apply(order, sink);
    TableBuilder table(
        {{NameColumn("field"), NameColumn("stability"), CountColumn("targets"),
          CountColumn("overwritten"), CountColumn("cleared"), CountColumn("shared")}},
        sink);
    for (const uint32_t i : order) {
      const Field& field = fields_[i];
      const char* stability = field.overwritten + field.cleared == 0 ? "stable"
                              : field.shared == 0                    ? "serial"
                                                                     : "unstable";
      table.AddRow(field.name, stability, field.targets, field.overwritten, field.cleared,
                   field.shared);
    }
    return table.Finish();
  }

 private:
  // Takes the counts of the stores that the filter leaves out.
  static constexpr uint32_t kUncounted = 0;

  struct Field {
    std::string name;
    uint64_t targets = 0;
    uint64_t overwritten = 0;
    uint64_t cleared = 0;
    uint64_t shared = 0;
  };
  struct Known {
    uint32_t site = kNoIndex;
    ObjectIndex first_holder = 0;
    uint32_t first_field = kUncounted;  // And kUncounted again once it has been shared.
  };

  uint32_t FieldNamed(const std::string& name) {
    const auto [entry, is_new] = fields_by_name_.try_emplace(name, fields_.size());
    if (is_new) fields_.push_back({name});
    return entry->second;
  }

  uint32_t FieldOf(const Store& store) {
    const uint32_t site = objects_[store.holder].site;
    if (site == kNoIndex || !filter_.HasSite(site) ||
        !filter_.HasEvent(store.thread, state_->now().event)) {
      return kUncounted;
    }
    const uint32_t type = definitions_.sites[site].type;
    const std::vector<uint32_t>& fields = fields_by_type_[type];
    if (definitions_.types[type].kind == TypeKind::kReferenceArray) return fields.front();
    if (store.slot < fields.size()) return fields[store.slot];

    const ObjectId id = state_->Describe(store.holder).id;
    if (names_.ClassOf(id).empty()) return kUncounted;
    const auto [entry, is_new] = static_fields_.try_emplace(std::pair(id, store.slot));
    if (is_new) entry->second = FieldNamed(names_.Slot(type, id, store.slot));
    return entry->second;
  }

  const Definitions& definitions_;
  const Filter& filter_;
  const Names names_;
  const ReplayState* state_ = nullptr;
  std::vector<Field> fields_ = {{}};
  absl::flat_hash_map<std::string, uint32_t> fields_by_name_;
  std::vector<std::vector<uint32_t>> fields_by_type_;
  absl::flat_hash_map<std::pair<ObjectId, uint32_t>, uint32_t> static_fields_;
  GrowingArray<Known> objects_;
};

absl::Status RunStability(CommandContext& context) {
  StabilityMeter meter(context);
  QTR_RETURN_IF_ERROR(context.Replay(meter).status());
  return meter.Write(RowLimit::Of(context), context.sink);
}

const CommandRegistration kStabilityCommand({
    .name = "stability",
    .summary = "How each reference field changes, and whether it owns its targets",
    .description =
        "A row for each field, and for the elements of each array type. `targets` counts the "
        "objects stored, and `shared` those that were at some time also stored elsewhere. A field "
        "is stable if it is never overwritten or cleared, serial if it is but shares nothing, and "
        "otherwise unstable. Filters apply to the holder's type and site, and to the store's "
        "thread and time.",
    .options = {RowLimit::option()},
    .filters = kEventFilters,
    .run = RunStability,
});

}  // namespace
}  // namespace qtrtrace
