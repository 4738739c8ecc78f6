#include <algorithm>
#include <array>
#include <span>
#include <string>
#include <vector>

#include "qtrtrace/command.h"
#include "qtrtrace/status_macros.h"
#include "qtrtrace/table_builder.h"
#include "qtrtrace/telemetry_reader.h"
#include "replay/analysis/jit/compilations.h"
#include "replay/analysis/jit/missed_allocations.h"
#include "replay/analysis/telemetry/narrow_table.h"
#include "replay/analysis/telemetry/spelling.h"
#include "replay/table/columns.h"

namespace qtrtrace::telemetry {
namespace {

// Each in the order of its enumeration.
constexpr std::array kOutcomeNames = {"called", "inlined", "failed", "intrinsic"};
constexpr std::array kEliminationNames = {"allocation", "boxing", "string_concat", "lock",
                                          "unlock"};
constexpr std::array kCodeEventNames = {"queued",      "installed",   "trap",
                                        "deoptimized", "not_entrant", "zombie"};

Column NanosColumn(std::string name) { return IntegerColumn(std::move(name), Unit::kNanos); }

const char* StatusOf(const Compilation& compilation) {
  if (compilation.Find(CodeEventKind::kInstalled) != nullptr) return "installed";
  const CompileTask* task = compilation.task;
  if (task == nullptr) return compilation.Find(CodeEventKind::kQueued) ? "queued" : "unknown";
  return !task->end ? "incomplete" : task->succeeded ? "compiled" : "failed";
}

std::optional<Time> TimeOf(const Compilation& compilation, CodeEventKind kind) {
  const CodeEvent* event = compilation.Find(kind);
  return event != nullptr ? std::optional(event->time) : std::nullopt;
}

void AddTaskCells(const Compilation& compilation, TableBuilder& table) {
  constexpr int kTaskCells = 9;
  const CompileTask* task = compilation.task;
  if (task == nullptr) {
    for (int i = 0; i < kTaskCells; ++i) table.Add(std::nullopt);
    return;
  }
  const auto calls = [&](InlineOutcome outcome) {
    return std::ranges::count(std::span(task->tree).subspan(1), outcome, &CallSite::outcome);
  };
  const auto eliminated = [&](EliminationKind kind) {
    return std::ranges::count(task->eliminations, kind, &Elimination::kind);
  };
  table.Add(task->start);
  table.Add(task->end >= task->start ? Count(uint64_t(*task->end) - task->start) : std::nullopt);
  table.Add(task->bytecodes);
  table.Add(calls(InlineOutcome::kInlined));
  table.Add(calls(InlineOutcome::kFailed));
  table.Add(eliminated(EliminationKind::kAllocation));
  table.Add(eliminated(EliminationKind::kLock));
  table.Add(task->planted_traps);
  table.Add(TextOrNull(compilation.task_log->names[task->failure]));
}

absl::Status ShowCompilations(std::span<const Compilation> compilations, TableSink& sink) {
  Table wide;
  TableBuilder table({{IntegerColumn("compile_id"),
                       {"osr", ColumnType::kBool},
                       NameColumn("method"),
                       NameColumn("compiler"),
                       IntegerColumn("level"),
                       NameColumn("status"),
                       NanosColumn("queued"),
                       NanosColumn("start"),
                       NanosColumn("duration"),
                       CountColumn("bytecodes"),
                       CountColumn("inlined"),
                       CountColumn("inline_failures"),
                       CountColumn("eliminated_allocations"),
                       CountColumn("eliminated_locks"),
                       CountColumn("planted_traps"),
                       NameColumn("failure"),
                       BytesColumn("code_size"),
                       CountColumn("traps"),
                       NanosColumn("not_entrant"),
                       NanosColumn("zombie"),
                       NameColumn("descriptor")}},
                     wide);
  for (const Compilation& compilation : compilations) {
    table.Add(compilation.id.number);
    table.Add(compilation.id.osr);
    table.Add(TextOrNull(compilation.method));
    table.Add(TextOrNull(compilation.Compiler()));
    table.Add(compilation.Level());
    table.Add(StatusOf(compilation));
    table.Add(TimeOf(compilation, CodeEventKind::kQueued));
    AddTaskCells(compilation, table);
    const CodeEvent* code = compilation.Find(CodeEventKind::kInstalled);
    table.AddRow(code != nullptr ? code->code_size : std::nullopt,
                 std::ranges::count(compilation.events, CodeEventKind::kTrap,
                                    [](const auto& entry) { return entry.event->kind; }),
                 TimeOf(compilation, CodeEventKind::kNotEntrant),
                 TimeOf(compilation, CodeEventKind::kZombie), TextOrNull(compilation.descriptor));
  }
  QTR_RETURN_IF_ERROR(table.Finish());
  return WriteNarrowed(wide, {"queued", "bytecodes", "planted_traps", "zombie", "descriptor"},
                       sink);
}

absl::Status ShowInlining(std::span<const Compilation> compilations, TableSink& sink) {
  TableBuilder table({{IntegerColumn("compile_id"),
                       IntegerColumn("depth"),
                       NameColumn("caller"),
                       IntegerColumn("bci"),
                       NameColumn("callee"),
                       NameColumn("outcome"),
                       NameColumn("reason"),
                       {"late", ColumnType::kBool},
                       CountColumn("calls")}},
                     sink);
  for (const Compilation& compilation : compilations) {
    if (compilation.task == nullptr) continue;
    const Log& log = *compilation.task_log;
    const std::vector<CallSite>& tree = compilation.task->tree;
    std::vector<std::vector<uint32_t>> children(tree.size());
    for (auto i = static_cast<uint32_t>(tree.size()); i-- > 1;)
      children[tree[i].parent].push_back(i);
    // Depth first, so that a late body follows its call.
    std::vector<std::pair<uint32_t, int>> pending = {{0, 0}};
    while (!pending.empty()) {
      const auto [index, depth] = pending.back();
      pending.pop_back();
      for (const uint32_t child : children[index]) pending.emplace_back(child, depth + 1);
      if (index == 0) continue;
      const CallSite& site = tree[index];
      table.AddRow(compilation.id.number, depth, MethodText(log, tree[site.parent].method),
                   site.bytecode_index < 0 ? std::nullopt : Count(site.bytecode_index),
                   MethodText(log, site.method), kOutcomeNames[static_cast<size_t>(site.outcome)],
                   TextOrNull(log.names[site.reason]), site.late, site.calls);
    }
  }
  return table.Finish();
}

absl::Status ShowEliminations(std::span<const Compilation> compilations, TableSink& sink) {
  TableBuilder table({{IntegerColumn("compile_id"), NameColumn("method"), NameColumn("kind"),
                       NameColumn("subject"), NameColumn("frames")}},
                     sink);
  for (const Compilation& compilation : compilations) {
    if (compilation.task == nullptr) continue;
    const Log& log = *compilation.task_log;
    for (const Elimination& elimination : compilation.task->eliminations) {
      table.AddRow(compilation.id.number, compilation.method,
                   kEliminationNames[static_cast<size_t>(elimination.kind)],
                   TextOrNull(log.names[elimination.subject]),
                   TextOrNull(PositionsText(log, elimination.frames)));
    }
  }
  return table.Finish();
}

absl::Status ShowPhases(std::span<const Compilation> compilations, TableSink& sink) {
  TableBuilder table({{IntegerColumn("compile_id"), IntegerColumn("depth"), NameColumn("phase"),
                       NanosColumn("start"), NanosColumn("duration"), CountColumn("nodes")}},
                     sink);
  for (const Compilation& compilation : compilations) {
    if (compilation.task == nullptr) continue;
    for (const Phase& phase : compilation.task->phases) {
      table.AddRow(compilation.id.number, phase.depth, compilation.task_log->names[phase.name],
                   phase.start, phase.duration_nanos, phase.nodes);
    }
  }
  return table.Finish();
}

absl::Status ShowCodeEvents(std::span<const Compilation> compilations, TableSink& sink) {
  std::vector<std::pair<const Compilation*, Compilation::Event>> rows;
  for (const Compilation& compilation : compilations) {
    for (const Compilation::Event& entry : compilation.events)
      rows.emplace_back(&compilation, entry);
  }
  std::ranges::sort(rows, {},
                    [](const auto& row) { return std::pair(row.second.log, row.second.event); });
  TableBuilder table({{NanosColumn("time"), NameColumn("kind"), IntegerColumn("compile_id"),
                       NameColumn("method"), NameColumn("reason"), NameColumn("action"),
                       IntegerColumn("thread"), IntegerColumn("address"), NameColumn("frames")}},
                     sink);
  for (const auto& [compilation, entry] : rows) {
    const auto& [log, event] = entry;
    table.AddRow(event->time, kCodeEventNames[static_cast<size_t>(event->kind)], event->id.number,
                 TextOrNull(compilation->method), TextOrNull(log->names[event->reason]),
                 TextOrNull(log->names[event->action]), event->thread, event->address,
                 TextOrNull(PositionsText(*log, event->frames)));
  }
  return table.Finish();
}

absl::Status RunJit(CommandContext& context) {
  if (context.Flag("missed")) return ShowMissedAllocations(context);
  if (context.Has("log")) {
    return absl::InvalidArgumentError("a log goes with --missed; to see one, import it first");
  }
  QTR_ASSIGN_OR_RETURN(const std::vector<Log> logs, ReadLogs(context.trace(), Part::kCompilations));
  std::vector<Compilation> compilations = JoinCompilations(logs);
  if (compilations.empty()) {
    context.sink.Note(
        "this trace has no compilations; import a LogCompilation file, or record --with jit");
  }
  const std::vector<std::string> globs = context.Texts("method");
  std::erase_if(compilations, [&](const Compilation& compilation) {
    return !MatchesAny(globs, compilation.method) ||
           (context.Has("id") && context.Integer("id") != compilation.id.number);
  });
  const std::string show = context.Text("show");
  return (show == "inlining"       ? ShowInlining
          : show == "eliminations" ? ShowEliminations
          : show == "phases"       ? ShowPhases
          : show == "events"       ? ShowCodeEvents
                                   : ShowCompilations)(compilations, context.sink);
}

const CommandRegistration kJitCommand({
    .name = "jit",
    .summary = "What the JIT compiled, inlined, eliminated and threw away",
    .description = "Needs an imported LogCompilation file. With --missed it takes a trace with "
                   "calls and the log "
                   "of an untraced run, and lists the sites whose objects never leave their frame "
                   "but which C2 "
                   "did not eliminate, with the likely cause.",
    .options = {{.name = "log",
                 .type = OptionType::kPath,
                 .help = "For --missed: the log of an untraced run, unless it is in the trace",
                 .positional = true},
                {.name = "show",
                 .help = "What a row stands for",
                 .default_value = std::string("compilations"),
                 .choices = {"compilations", "inlining", "eliminations", "phases", "events"}},
                {.name = "id", .type = OptionType::kInteger, .help = "Only this compilation"},
                {.name = "method",
                 .type = OptionType::kTexts,
                 .help = "Only compilations of, or with --missed sites in, this method (a glob)"},
                {.name = "missed",
                 .type = OptionType::kFlag,
                 .help = "List allocations that C2 could have eliminated"}},
    .run = RunJit,
});

}  // namespace
}  // namespace qtrtrace::telemetry
