#include <algorithm>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "qtrtrace/command.h"
#include "qtrtrace/names.h"
#include "qtrtrace/status_macros.h"
#include "qtrtrace/table_builder.h"
#include "replay/analysis/verify/frame_check.h"
#include "replay/analysis/verify/snapshot_check.h"
#include "replay/engine/graph/handle_set.h"
#include "replay/table/columns.h"

namespace qtrtrace {
namespace {

// Two stores can have raced only if they are this close. Events stand in for a missing wall clock.
constexpr uint64_t kRaceNanos = 100'000'000;
constexpr uint64_t kRaceEvents = 1'000'000;

// The full snapshots. Each is placed before its run of kHeld events, which may be last mentions.
absl::StatusOr<std::vector<SnapshotCheck>> FindSnapshots(const CommandContext& context) {
  absl::flat_hash_set<uint32_t> full;
  for (const ChunkInfo& part : context.trace().chunks(ChunkKind::kSnapshotPart)) {
    full.insert(part.label);
  }
  std::vector<SnapshotCheck> checks;
  uint64_t run_start = 0;
  QTR_RETURN_IF_ERROR(context.trace().ForEachBatch([&](const EventBatch& batch) {
    uint64_t position = batch.first_event;
    for (const Op op : batch.ops) {
      if (KindOf(op) == EventKind::kSnapshot && full.erase(OperandOf(op)) != 0) {
        checks.push_back({.snapshot = OperandOf(op), .position = run_start});
      }
      ++position;
      if (KindOf(op) != EventKind::kHeld) run_start = position;
    }
    return ReportProgress(context.progress, "Finding snapshots",
                          static_cast<double>(position) / (context.trace().event_count() + 1));
  }));
  return checks;
}

struct SnapshotVisitor final : ReplayObserver {
  SnapshotVisitor(const TraceReader& trace, std::span<SnapshotCheck> checks)
      : trace(trace), pending(checks) {}

  Hooks hooks() const override {
    return {.events = KindMask({EventKind::kRoot, EventKind::kUnroot, EventKind::kThreadStart,
                                EventKind::kThreadEnd})};
  }
  void OnStart(const ReplayState& state) override { clock = state.wall_clock(); }

  void OnEvent(const Event& event, ObjectIndex /*first*/, ObjectIndex /*second*/) override {
    const bool has_kind = InfoOf(event.kind).operand == OperandKind::kRootKind;
    const std::pair root(event.objects[0],
                         has_kind ? static_cast<RootKind>(event.operand) : RootKind::kThread);
    const bool adds = event.kind == EventKind::kRoot || event.kind == EventKind::kThreadStart;
    if ((root_counts[root] += adds ? 1 : -1) <= 0) root_counts.erase(root);
  }

  absl::Status OnBirths(std::span<const Object> births) override {
    for (const Object& object : births) {
      discovered += trace.definitions().sites[object.site].origin == Origin::kDiscovered;
    }
    return absl::OkStatus();
  }

  absl::Status OnHeap(HeapGraph& heap) override {
    absl::flat_hash_set<Handle> rooted;
    for (const auto& [root, count] : root_counts) {
      if (root.second != RootKind::kClass) rooted.insert(root.first);
    }
    for (; !pending.empty() && pending.front().position <= heap.at.event + 1;
         pending = pending.subspan(1)) {
      QTR_RETURN_IF_ERROR(CheckSnapshot(trace, heap, rooted, pending.front()));
    }
    return absl::OkStatus();
  }

  const TraceReader& trace;
  std::span<SnapshotCheck> pending;
  WallClock clock;
  absl::flat_hash_map<std::pair<Handle, RootKind>, int64_t> root_counts;
  uint64_t discovered = 0;
};

// Follows the objects and slots of the discrepancies through the events, to tell stale weak slots
// from mismatches, and to describe the mismatches.
class Inquest {
 public:
  Inquest(CommandContext& context, std::span<const SnapshotCheck> checks, const WallClock& clock)
      : context_(context), names_(context.definitions()), pending_(checks), clock_(clock) {
    for (const SnapshotCheck& check : checks) {
      for (const Discrepancy& found : check.discrepancies) {
        for (const Handle handle : {found.object, found.in_jvm, found.in_replay}) {
          involved_.Insert(handle);
          lives_[handle];
        }
        if (found.kind == Discrepancy::kWrongSlot) stores_[{found.object, found.slot}];
      }
    }
  }

  absl::Status Run() {
    if (lives_.empty()) return absl::OkStatus();
    return context_.trace().ForEachBatch([&](const EventBatch& batch) {
      for (const Event& event : batch) {
        for (; !pending_.empty() && pending_.front().position == event.position;
             pending_ = pending_.subspan(1)) {
          Judge(pending_.front());
        }
        Follow(event);
      }
      return ReportProgress(
          context_.progress, "Explaining differences",
          static_cast<double>(batch.first_event) / (context_.trace().event_count() + 1));
    });
  }

  void Report(const EarlyDeath& early) {
    if (!CountMismatch()) return;
    context_.sink.Note(absl::StrCat(
        "Snapshot ", early.snapshot, ": ", Spell({early.death.object.site, early.death.object.id}),
        " is held by a frame in the JVM, but the trace lets go of it at event ",
        early.death.at.event, "."));
  }

  uint64_t mismatches() const { return mismatches_; }
  uint64_t races() const { return races_; }

 private:
  struct Life {
    uint32_t site = kNoIndex;
    ObjectId id = 0;
  };
  struct LastStore {
    uint64_t position = 0;
    uint32_t thread = 0;
    Handle value = 0;
  };
  struct SlotHistory {
    LastStore latest;
    absl::flat_hash_map<uint32_t, LastStore> by_thread;
  };

  void Follow(const Event& event) {
    if (event.kind == EventKind::kRecycle) ++recycles_;
    const Handle object = event.objects[0];
    const bool is_store =
        event.kind == EventKind::kFieldStore || event.kind == EventKind::kElementStore;
    if (!(is_store || IsBirth(event.kind)) || !involved_.Contains(object)) return;
    if (!is_store) {
      lives_[object] = {event.operand, object + (recycles_ << 32)};
      return;
    }
    const uint32_t slot = event.kind == EventKind::kFieldStore ? event.operand : event.numbers[0];
    const auto found = stores_.find({object, slot});
    if (found == stores_.end()) return;
    found->second.latest = {event.position, event.thread, event.objects[1]};
    found->second.by_thread[event.thread] = found->second.latest;
  }

  bool IsRace(const Discrepancy& found, const SlotHistory& history) const {
    const LastStore& latest = history.latest;
    if (latest.value != found.in_replay) return false;
    return std::ranges::any_of(history.by_thread, [&](const auto& entry) {
      const LastStore& other = entry.second;
      if (other.thread == latest.thread || other.value != found.in_jvm) return false;
      return clock_.empty()
                 ? latest.position - other.position <= kRaceEvents
                 : clock_.NanosAt(latest.position) - clock_.NanosAt(other.position) <= kRaceNanos;
    });
  }

  void Judge(const SnapshotCheck& check) {
    for (Discrepancy found : check.discrepancies) {
      if (found.kind != Discrepancy::kWrongSlot) continue;
      const SlotHistory& history = stores_[{found.object, found.slot}];
      if (found.slot == context_.definitions().types[found.type].weak_slot &&
          found.in_replay == 0) {
        found.in_replay = history.latest.value;
        if (found.in_replay == found.in_jvm) continue;
      }
      races_ += IsRace(found, history) ? 1 : 0;
      Report(check, found);
    }
    // These come second, as they often follow from a wrong slot.
    for (const Discrepancy& found : check.discrepancies) {
      if (found.kind != Discrepancy::kWrongSlot) Report(check, found);
    }
  }

  std::string Spell(Handle handle) {
    if (handle == 0) return "null";
    const Life& life = lives_[handle];
    if (life.site == kNoIndex) return absl::StrCat("object ", handle, " (never born)");
    return Spell(life);
  }

  std::string Spell(const Life& life) const {
    const Definitions& definitions = context_.definitions();
    const uint32_t type = definitions.sites[life.site].type;
    const std::string of_class(names_.ClassOf(type, life.id));
    return absl::StrCat("object ", life.id, " (", definitions.types[type].name,
                        of_class.empty() ? "" : " of ", of_class, " from ", names_.Site(life.site),
                        ")");
  }

  // Returns whether to describe it.
  bool CountMismatch() { return ++mismatches_ <= static_cast<uint64_t>(context_.Integer("show")); }

  void Report(const SnapshotCheck& check, const Discrepancy& found) {
    if (!CountMismatch()) return;
    const std::string& type = context_.definitions().types[found.type].name;
    std::string text = absl::StrCat("Snapshot ", check.snapshot, ": ");
    if (found.kind == Discrepancy::kWrongSlot) {
      absl::StrAppend(&text, names_.Slot(found.type, found.object, found.slot), " of ",
                      Spell(found.object), " is ", Spell(found.in_jvm), " in the JVM but ",
                      Spell(found.in_replay), " in the replay.");
    } else if (found.kind == Discrepancy::kNotInJvm) {
      absl::StrAppend(&text, Spell(found.object), " is alive in the replay but not in the JVM.");
    } else if (found.kind == Discrepancy::kWrongType || lives_[found.object].site == kNoIndex) {
      absl::StrAppend(&text, Spell(found.object), " is a ", type, " in the JVM.");
    } else {
      absl::StrAppend(&text, Spell(found.object), " is alive in the JVM but dead in the replay.");
    }
    context_.sink.Note(text);
  }

  CommandContext& context_;
  const Names names_;
  std::span<const SnapshotCheck> pending_;
  const WallClock& clock_;
  HandleSet involved_;
  absl::flat_hash_map<Handle, Life> lives_;
  absl::flat_hash_map<std::pair<Handle, uint32_t>, SlotHistory> stores_;
  uint64_t recycles_ = 0;
  uint64_t mismatches_ = 0;
  uint64_t races_ = 0;
};

absl::Status RunVerify(CommandContext& context) {
  QTR_ASSIGN_OR_RETURN(std::vector<SnapshotCheck> checks, FindSnapshots(context));
  if (checks.empty()) {
    return absl::FailedPreconditionError(
        "this trace has no heap snapshot to verify against; qtr-record takes one when the program "
        "exits, if --max-size leaves room, and more with --snapshot-every");
  }
  ReplayOptions options;
  for (const SnapshotCheck& check : checks) {
    options.stops.push_back(std::max<uint64_t>(check.position, 1) - 1);
  }
  SnapshotVisitor visitor(context.trace(), checks);
  FrameCheck frame_check;
  ReplayObserver* const observers[] = {&visitor, &frame_check};
  QTR_ASSIGN_OR_RETURN(const ReplayTotals totals, context.Replay(observers, std::move(options)));
  Inquest inquest(context, checks, visitor.clock);
  QTR_RETURN_IF_ERROR(inquest.Run());
  QTR_ASSIGN_OR_RETURN(const FrameVerdict frames, frame_check.Judge(context));
  for (const EarlyDeath& early : frames.mismatches) inquest.Report(early);
  context.passed = inquest.mismatches() == 0;

  const auto total = [&](auto figure) {
    uint64_t sum = 0;
    for (const SnapshotCheck& check : checks) sum += std::invoke(figure, check);
    return sum;
  };
  const auto explained = [&](UnlistedRule rule) {
    return total([&](const SnapshotCheck& check) { return check.explained[rule]; });
  };
  const std::pair<const char*, uint64_t> counts[] = {
      {"snapshots", checks.size()},
      {"objects_checked", total(&SnapshotCheck::objects)},
      {"edges_checked", total(&SnapshotCheck::edges)},
      {"frame_roots_checked", frames.checked},
      {"mismatches", inquest.mismatches()},
      {"races", inquest.races()},
      {"skipped", total(&SnapshotCheck::skipped)},
      {"discovered", visitor.discovered},
      {"never_born", totals.never_born},
      {"unlisted", total(&SnapshotCheck::unlisted)},
      {"unlisted_linked", explained(kLinkedByVm)},
      {"unlisted_skipped", explained(kBehindSkipped)},
      {"unlisted_weak", explained(kFetchedLater)},
      {"unlisted_interned", explained(kInterned)},
      {"unlisted_arguments", explained(kArgument)},
      {"just_released", frames.just_released},
      {"throwing", frames.throwing},
      {"shared", frames.shared},
      {"lent_by_vm", frames.lent_by_vm},
  };
  TableSchema schema{.single_row = true};
  for (const auto& [name, count] : counts) schema.columns.push_back(CountColumn(name));
  schema.columns.push_back({"complete", ColumnType::kBool});
  TableBuilder table(std::move(schema), context.sink);
  for (const auto& [name, count] : counts) table.Add(count);
  table.AddRow(context.trace().losses().complete);
  return table.Finish();
}

const CommandRegistration kVerifyCommand({
    .name = "verify",
    .summary = "Whether the replayed heap equals the JVM's own, at each snapshot",
    .description =
        "Exits with 1 if there are mismatches. races counts those of them where two threads wrote "
        "a slot at nearly the same time. skipped slots are those that only the VM "
        "writes. discovered objects were made by the VM and announced on first sight. unlisted "
        "objects are alive in the replay but not in the snapshot; each is behind a mismatch, "
        "or is counted under the rule that explains it. just_released, throwing, shared and "
        "lent_by_vm count what a frame of the JVM holds but the trace need not.",
    .options = {{.name = "show",
                 .type = OptionType::kInteger,
                 .help = "How many mismatches to describe",
                 .default_value = int64_t{20}}},
    .run = RunVerify,
});

}  // namespace
}  // namespace qtrtrace
