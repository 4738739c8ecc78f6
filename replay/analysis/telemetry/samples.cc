#include "replay/analysis/telemetry/samples.h"

#include <algorithm>
#include <array>
#include <optional>
#include <span>
#include <utility>

#include "absl/strings/str_cat.h"
#include "qtrtrace/status_macros.h"
#include "qtrtrace/table_builder.h"
#include "qtrtrace/telemetry_reader.h"
#include "replay/analysis/telemetry/spelling.h"
#include "replay/table/columns.h"

namespace qtrtrace::telemetry {
namespace {

// Puts each of a log's names or stacks into a column's dictionary when it is first needed.
class LazyCodes {
 public:
  LazyCodes(TableBuilder& table, size_t column, size_t count)
      : table_(table), column_(column), codes_(count) {}

  template <typename Spell>
  std::optional<NameCode> Get(uint32_t index, Spell spell) {
    if (index >= codes_.size()) return std::nullopt;
    if (!codes_[index]) codes_[index] = table_.Intern(column_, spell(index));
    return codes_[index];
  }

 private:
  TableBuilder& table_;
  size_t column_;
  std::vector<std::optional<NameCode>> codes_;
};

enum SampleColumn : uint8_t {
  kKindColumn,
  kThreadColumn = 2,
  kStateColumn = 5,
  kClassColumn,
  kStackColumn = 11
};

void AddSampleRows(Log& log, const CommandContext& context, TableBuilder& table) {
  KeepSamples(ChosenKinds(context), context.Texts("thread"), log);
  std::ranges::stable_sort(log.samples, {}, &Sample::time);

  const StackIndex stacks(log);
  const auto name_text = [&](uint32_t name) -> const std::string& { return log.names[name]; };
  LazyCodes kinds(table, kKindColumn, kSampleKindCount);
  LazyCodes threads(table, kThreadColumn, log.names.size());
  LazyCodes states(table, kStateColumn, log.names.size());
  LazyCodes classes(table, kClassColumn, log.names.size());
  LazyCodes stack_codes(table, kStackColumn, log.stacks.size());
  for (const Sample& sample : log.samples) {
    if (!table.status().ok()) return;
    const SampledThread thread =
        sample.thread == kNoIndex ? SampledThread{kNoIndex} : log.threads[sample.thread];
    const uint32_t subject = sample.subject == 0 ? kNoIndex : sample.subject;
    const bool allocates = IsAllocation(sample.kind);
    const bool has_tlab = sample.kind == SampleKind::kNewTlab;
    table.AddRow(kinds.Get(static_cast<uint32_t>(sample.kind),
                           [](uint32_t i) { return SampleKindNames()[i]; }),
                 sample.time, threads.Get(thread.name, name_text), CountOrNull(thread.java_id),
                 CountOrNull(thread.os_id), states.Get(allocates ? kNoIndex : subject, name_text),
                 classes.Get(allocates ? subject : kNoIndex, name_text), CountOrNull(sample.size),
                 CountOrNull(has_tlab ? sample.weight : 0),
                 CountOrNull(has_tlab ? 0 : sample.weight),
                 sample.stack != kNoIndex && log.stacks[sample.stack].truncated,
                 stack_codes.Get(sample.stack, [&](uint32_t stack) { return stacks.Text(stack); }));
  }
}

absl::Status RunSamples(CommandContext& context) {
  QTR_ASSIGN_OR_RETURN(std::vector<Log> logs, ReadLogs(context.trace(), Part::kSamples));
  if (std::ranges::none_of(logs,
                           [](const Log& log) { return log.source.format == Format::kJfr; })) {
    context.sink.Note("this trace has no samples; import a JFR file, or record --with jfr");
  }
  TableBuilder table({{NameColumn("kind"),
                       IntegerColumn("time", Unit::kNanos),
                       NameColumn("thread"),
                       IntegerColumn("thread_id"),
                       IntegerColumn("os_thread_id"),
                       NameColumn("state"),
                       NameColumn("type"),
                       BytesColumn("allocation_size"),
                       BytesColumn("tlab_size"),
                       CountColumn("weight"),
                       {"truncated", ColumnType::kBool},
                       NameColumn("stack")}},
                     context.sink);
  for (Log& log : logs) AddSampleRows(log, context, table);
  return table.Finish();
}

const CommandRegistration kSamplesCommand({
    .name = "samples",
    .summary = "The execution and allocation samples of imported JFR files",
    .description = "A `stack` lists its frames innermost first, separated by semicolons. `weight` "
                   "is the bytes that an allocation sample stands for, or the samples that a wall "
                   "sample does. For a flame graph, use export --to collapsed.",
    .options = {{.name = "kind",
                 .type = OptionType::kTexts,
                 .help = "Only samples of this kind",
                 .choices = SampleKindNames()},
                {.name = "thread",
                 .type = OptionType::kTexts,
                 .help = "Only samples of threads with this name (a glob)"}},
    .run = RunSamples,
});

}  // namespace

std::vector<std::string> SampleKindNames() {
  return {"execution", "native",       "wall",    "cpu_time",
          "new_tlab",  "outside_tlab", "sampled", "old_object"};
}

KindSet ChosenKinds(const CommandContext& context) {
  const std::vector<std::string> names = SampleKindNames();
  KindSet chosen{};
  for (size_t i = 0; i < chosen.size(); ++i)
    chosen[i] = MatchesAny(context.Texts("kind"), names[i]);
  return chosen;
}

void KeepSamples(const KindSet& chosen, const std::vector<std::string>& thread_globs, Log& log) {
  std::vector<bool> thread_chosen;
  for (const SampledThread& thread : log.threads) {
    thread_chosen.push_back(MatchesAny(thread_globs, log.names[thread.name]));
  }
  std::erase_if(log.samples, [&](const Sample& sample) {
    return !chosen[static_cast<size_t>(sample.kind)] ||
           !(sample.thread == kNoIndex ? thread_globs.empty() : thread_chosen[sample.thread]);
  });
}

StackIndex::StackIndex(const Log& log) : log_(log) {
  for (const Stack& stack : log.stacks) ends_.push_back(ends_.back() + stack.depth);
  for (uint32_t i = 0; i < log.methods.size(); ++i) methods_.push_back(MethodText(log, i));
  for (const StackFrame& frame : log.frames) {
    std::string& text = frames_.emplace_back(methods_[frame.method]);
    if (frame.line > 0) absl::StrAppend(&text, ":", frame.line);
    const std::string& kind = log.names[frame.kind];
    if (kind == "Native" || kind == "C++" || kind == "Kernel") text += " [" + kind + "]";
  }
}

std::string StackIndex::Text(uint32_t stack) const {
  std::string text;
  for (const uint32_t frame : Frames(stack))
    absl::StrAppend(&text, text.empty() ? "" : ";", frames_[frame]);
  return text;
}

}  // namespace qtrtrace::telemetry
