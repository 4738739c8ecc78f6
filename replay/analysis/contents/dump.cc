#include <algorithm>
#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "qtrtrace/command.h"
#include "qtrtrace/names.h"
#include "qtrtrace/status_macros.h"
#include "qtrtrace/table_builder.h"

namespace qtrtrace {
namespace {

std::vector<std::string> EventKindNames() {
  std::vector<std::string> names;
  names.reserve(kEventKinds.size());
  for (const EventKindInfo& info : kEventKinds) names.emplace_back(info.name);
  return names;
}

// Runs inside a replay, which knows each object's id and type.
class EventLister final : public ReplayObserver {
 public:
  explicit EventLister(CommandContext& context)
      : definitions_(context.definitions()),
        filter_(context.filter),
        filters_objects_(!filter_.spec().types.empty() || !filter_.spec().sites.empty()),
        names_(definitions_),
        object_(context.Integer("object")),
        rows_left_(context.Has("limit") ? context.Integer("limit") : UINT64_MAX),
        table_({{{"position"},
                 {"thread", ColumnType::kName},
                 {"kind", ColumnType::kName},
                 {"object"},
                 {"type", ColumnType::kName},
                 {"value"},
                 {"detail", ColumnType::kText}}},
               context.sink) {
    const std::vector<std::string> wanted = context.Texts("kind");
    const std::vector<std::string> all = EventKindNames();
    for (size_t kind = 0; kind < all.size(); ++kind) {
      if (MatchesAny(wanted, all[kind])) kinds_ |= uint32_t{1} << kind;
    }
  }

  Hooks hooks() const override { return {.events = kinds_}; }
  void OnStart(const ReplayState& state) override { state_ = &state; }

  void OnEvent(const Event& event, ObjectIndex first, ObjectIndex second) override {
    if (event.position >= filter_.spec().until) rows_left_ = 0;
    if (done() || !filter_.HasEvent(event.thread, event.position)) return;
    const Object object = state_->Describe(first);
    const Object value = state_->Describe(second);
    if (object_ != 0 && object.id != object_ && value.id != object_) return;
    if (filters_objects_ && !Matches(object) && !Matches(value)) return;
    const auto id = [](const Object& of) {
      return of.id != 0 ? std::optional(of.id) : std::nullopt;
    };
    std::optional<std::string_view> type;
    if (object.type != kNoIndex) type = definitions_.types[object.type].name;
    table_.AddRow(event.position, definitions_.threads[event.thread].name, NameOf(event.kind),
                  id(object), type, id(value), DetailOf(event, object));
    --rows_left_;
  }

  bool done() const { return rows_left_ == 0 || !table_.status().ok(); }
  absl::Status Finish() { return table_.Finish(); }

 private:
  bool Matches(const Object& object) const {
    return object.site != kNoIndex && filter_.HasSite(object.site);
  }

  std::string DetailOf(const Event& event, const Object& object) const {
    const auto& [first, second, third] = event.numbers;
    if (event.kind == EventKind::kElementStore) return absl::StrCat("[", first, "]");
    if (event.kind == EventKind::kCopy) {
      return absl::StrCat(third, " slots from [", first, "] to [", second, "]");
    }
    switch (InfoOf(event.kind).operand) {
      case OperandKind::kSite:
        if (NumberCount(event.kind) == 0) return names_.Site(event.operand);
        return absl::StrCat(names_.Site(event.operand), ", length ", first);
      case OperandKind::kSlot:
        return names_.Slot(object.type, object.id, event.operand);
      case OperandKind::kMethod:
        return names_.Method(event.operand);
      case OperandKind::kRootKind:
        return std::string(NameOf(static_cast<RootKind>(event.operand)));
      case OperandKind::kSnapshot:
      case OperandKind::kPause:
        return absl::StrCat(event.operand);
      case OperandKind::kLabel:
        return definitions_.labels[event.operand].name;
      case OperandKind::kIncident:
        return definitions_.incidents[event.operand].message;
      case OperandKind::kBlock:
        if (NumberCount(event.kind) == 0) return absl::StrCat("block ", event.operand);
        return absl::StrCat("block ", event.operand, ", ", first, " bytes");
      case OperandKind::kNone:
        break;
    }
    return "";
  }

  const Definitions& definitions_;
  const Filter& filter_;
  const bool filters_objects_;
  const Names names_;
  const ObjectId object_;
  uint64_t rows_left_;
  uint32_t kinds_ = 0;
  const ReplayState* state_ = nullptr;
  TableBuilder table_;
};

absl::Status RunDump(CommandContext& context) {
  EventLister lister(context);
  const Progress progress = [&](std::string_view stage, double fraction) {
    return !lister.done() && ReportProgress(context.progress, stage, fraction).ok();
  };
  const absl::Status status = Replay(context.trace(), lister, {.progress = progress}).status();
  return status.ok() || lister.done() ? lister.Finish() : status;
}

const CommandRegistration kDumpCommand({
    .name = "dump",
    .summary = "The events, readable",
    .description = "object is the first object that an event names, and type its type. value is "
                   "the reference stored, or the target of a copy. --object, --type and --site "
                   "select events that name such an object in either place.",
    .options = {{.name = "kind",
                 .type = OptionType::kTexts,
                 .help = "Only events of these kinds",
                 .choices = EventKindNames()},
                {.name = "object",
                 .type = OptionType::kInteger,
                 .help = "Only events that name the object with this id"},
                {.name = "limit", .type = OptionType::kInteger, .help = "Stop after so many rows"}},
    .filters = kEventFilters,
    .run = RunDump,
});

}  // namespace
}  // namespace qtrtrace
