#include "qtrtrace/command.h"

#include <algorithm>
#include <new>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "qtrtrace/locate.h"
#include "qtrtrace/names.h"
#include "qtrtrace/status_macros.h"

namespace qtrtrace {
namespace {

constexpr char kLowerBounds[] =
    "They count as live only while the trace shows them alive, so lifetimes, live bytes and what "
    "follows from them are lower bounds.";

std::map<std::string, Command, std::less<>>& Registry() {
  static auto* const kRegistry = new std::map<std::string, Command, std::less<>>;
  return *kRegistry;
}

// Null if the option was not given. The arguments have an entry for each option of the command.
const OptionValue* GivenValue(const CommandContext& context, std::string_view option) {
  const auto found = context.arguments.find(option);
  if (found != context.arguments.end()) {
    return found->second == OptionValue() ? nullptr : &found->second;
  }
  context.misuse.Update(absl::InternalError(
      absl::StrCat("the command reads an option that it does not declare: ", std::string(option))));
  return nullptr;
}

template <typename T>
T ValueOr(const CommandContext& context, std::string_view option) {
  const OptionValue* given = GivenValue(context, option);
  if (given == nullptr) return T();
  if (const T* value = std::get_if<T>(given)) return *value;
  context.misuse.Update(absl::InternalError(
      absl::StrCat("the command reads an option as the wrong type: ", std::string(option))));
  return T();
}

absl::Status UsageError(const Option& option, const std::string& fault) {
  return absl::InvalidArgumentError(absl::StrCat(
      option.positional ? "" : "--", absl::StrReplaceAll(option.name, {{"_", "-"}}), " ", fault));
}

// Also widens an integer to a real, and one text to a list.
absl::Status CheckValue(const Option& option, OptionValue& value) {
  using Texts = std::vector<std::string>;
  switch (option.type) {
    case OptionType::kFlag:
      if (!std::holds_alternative<bool>(value)) return UsageError(option, "must be true or false");
      return absl::OkStatus();
    case OptionType::kInteger:
      if (const auto* number = std::get_if<int64_t>(&value); number == nullptr || *number < 0) {
        return UsageError(option, "must be a whole number, 0 or more");
      }
      return absl::OkStatus();
    case OptionType::kReal:
      if (const auto* number = std::get_if<int64_t>(&value)) value = static_cast<double>(*number);
      if (!std::holds_alternative<double>(value)) return UsageError(option, "must be a number");
      return absl::OkStatus();
    default:
      break;
  }
  const bool is_list = option.type == OptionType::kTexts || option.type == OptionType::kPaths;
  Texts texts;
  if (const auto* number = std::get_if<int64_t>(&value)) value = std::to_string(*number);
  if (const auto* text = std::get_if<std::string>(&value)) {
    texts = {*text};
  } else if (is_list && std::holds_alternative<Texts>(value)) {
    texts = std::get<Texts>(value);
  } else {
    return UsageError(option, "must be text");
  }
  for (const std::string& text : texts) {
    if (!option.choices.empty() && std::ranges::count(option.choices, text) == 0) {
      return UsageError(option, "must be one of " + absl::StrJoin(option.choices, ", "));
    }
  }
  if (is_list) value = std::move(texts);
  return absl::OkStatus();
}

absl::Status CheckArguments(const Command& command, Arguments& arguments) {
  for (const auto& argument : arguments) {
    if (std::ranges::count(command.options, argument.first, &Option::name) != 0) continue;
    if (std::ranges::count(kWindowOptions, argument.first) != 0) {
      return absl::InvalidArgumentError(absl::StrCat(
          command.name, " is about the whole trace, so --", argument.first, " does not apply"));
    }
    return absl::InvalidArgumentError(
        absl::StrCat(command.name, " has no option ", argument.first));
  }
  for (const Option& option : command.options) {
    OptionValue& value = arguments[option.name];
    if (value == OptionValue()) value = option.default_value;
    if (value != OptionValue()) {
      QTR_RETURN_IF_ERROR(CheckValue(option, value));
    } else if (option.required) {
      return UsageError(option, "is required");
    }
  }
  return absl::OkStatus();
}

const Lines& MakeLines(const CommandContext& context) {
  if (context.known_lines) return *context.known_lines;
  Lines::Spec spec{.under = context.filter.spec().under};
  if (context.arguments.contains("app")) spec.app = context.Texts("app");
  return context.known_lines.emplace(context.definitions(), spec);
}

const FrameMarks* MarksOf(const CommandContext& context) {
  return context.known_lines ? &context.known_lines->marks() : nullptr;
}

absl::Status PrepareUnder(const CommandContext& context) {
  const Lines& lines = MakeLines(context);
  if (!lines.knows_callers()) {
    return absl::FailedPreconditionError(
        "--under needs stacks, which this trace lacks; record with --stacks full");
  }
  if (!lines.finds_under()) {
    context.sink.Note(absl::StrCat(
        "No frame matches --under. A frame is spelled com.acme.App.quote:23",
        context.definitions().run->has_stacks ? ", and stacks lack the JDK's frames." : "."));
  }
  return absl::OkStatus();
}

absl::Status MakeFilter(const Command& command, CommandContext& context) {
  const auto globs = [&](uint32_t filter, std::string_view option) {
    return (command.filters & filter) != 0 ? context.Texts(option) : std::vector<std::string>();
  };
  Filter::Spec spec{globs(kTypeFilter, "type"), globs(kSiteFilter, "site"),
                    globs(kThreadFilter, "thread")};
  spec.under = globs(kUnderFilter, "under");
  const auto scope = [&](std::string_view option) {
    const bool is_given = (command.filters & kTimeFilter) != 0 && context.Has(option);
    return is_given ? std::optional(context.Text(option)) : std::nullopt;
  };
  QTR_ASSIGN_OR_RETURN(
      Window window, Window::Find(context.trace(), {scope("since"), scope("until"), scope("span")},
                                  context.progress, &context.cache));
  for (const std::string& note : window.notes()) context.sink.Note(note);
  context.filter = Filter(context.definitions(), std::move(spec), std::move(window));
  return context.filter.spec().under.empty() ? absl::OkStatus() : PrepareUnder(context);
}

// For a replay that ends early, and so cannot count them.
void NoteIfCut(const TraceReader& trace, TableSink& sink) {
  if (trace.losses().complete) return;
  sink.Note(absl::StrCat("Some objects' deaths are unknown. ", kLowerBounds));
}

void NoteLosses(const TraceReader& trace, TableSink& sink) {
  constexpr size_t kGapsShown = 5;
  if (!trace.losses().complete) sink.Note(trace.losses().reason);
  const std::vector<Gap>& gaps = trace.definitions().gaps;
  for (const Gap& gap : std::span(gaps).first(std::min(gaps.size(), kGapsShown))) {
    sink.Note(absl::StrCat("Not recorded: ", gap.subject, ": ", gap.reason));
  }
  if (gaps.size() > kGapsShown) {
    sink.Note(absl::StrCat(gaps.size() - kGapsShown,
                           " more things were not recorded; the gaps command lists them."));
  }
}

}  // namespace

const Lines& CommandContext::lines() const {
  const Lines& made = MakeLines(*this);
  if (!std::exchange(has_noted_lines, true) && !made.note().empty()) sink.Note(made.note());
  return made;
}

bool CommandContext::Has(std::string_view option) const {
  return GivenValue(*this, option) != nullptr;
}

bool CommandContext::Flag(std::string_view option) const { return ValueOr<bool>(*this, option); }
int64_t CommandContext::Integer(std::string_view option) const {
  return ValueOr<int64_t>(*this, option);
}
double CommandContext::Real(std::string_view option) const {
  return ValueOr<double>(*this, option);
}
std::string CommandContext::Text(std::string_view option) const {
  return ValueOr<std::string>(*this, option);
}
std::vector<std::string> CommandContext::Texts(std::string_view option) const {
  return ValueOr<std::vector<std::string>>(*this, option);
}

absl::Status CommandContext::Require(Detail detail, std::string_view purpose) const {
  if (definitions().run->detail >= detail) return absl::OkStatus();
  return absl::FailedPreconditionError(
      absl::StrCat(std::string(purpose), " needs more detail than this trace has; record with ",
                   "--detail ", std::string(NameOf(detail))));
}

absl::StatusOr<uint64_t> CommandContext::Locate(std::string_view moment) {
  return filter.window().Locate(trace(), moment, progress, &cache);
}

absl::StatusOr<HeapGraph> CommandContext::HeapAt(uint64_t position) {
  NoteIfCut(trace(), sink);
  return qtrtrace::HeapAt(trace(), position, progress, &cache, MarksOf(*this));
}

absl::StatusOr<ReplayTotals> CommandContext::Replay(std::span<ReplayObserver* const> observers,
                                                    ReplayOptions options) {
  options.progress = progress;
  options.cache = &cache;
  options.marks = MarksOf(*this);
  QTR_ASSIGN_OR_RETURN(const ReplayTotals totals, qtrtrace::Replay(trace(), observers, options));
  const auto note = [&](uint64_t count, const char* what) {
    if (count != 0) sink.Note(absl::StrCat(what, ": ", count, "."));
  };
  if (totals.unknown != 0) {
    sink.Note(absl::StrCat("Objects whose death is unknown because the trace is not complete: ",
                           totals.unknown, ". ", kLowerBounds));
  } else if (options.end_at_last_stop) {
    NoteIfCut(trace(), sink);
  }
  note(totals.never_born, "Objects left out because events name them but they have no birth");
  note(totals.born_twice, "Objects whose death may be late because another took their handle");
  return totals;
}

absl::StatusOr<ReplayTotals> CommandContext::Replay(ReplayObserver& observer,
                                                    ReplayOptions options) {
  ReplayObserver* const only = &observer;
  return Replay(std::span(&only, 1), std::move(options));
}

CommandRegistration::CommandRegistration(Command command) {
  const auto add = [&](uint32_t filter, const char* name, OptionType type, std::string help) {
    if ((command.filters & filter) != 0) command.options.push_back({name, type, std::move(help)});
  };
  add(kTypeFilter, "type", OptionType::kTexts, "Only these types; a glob, such as 'java.util.*'");
  add(kSiteFilter, "site", OptionType::kTexts, "Only these allocation sites; a glob");
  add(kUnderFilter, "under", OptionType::kTexts,
      "Only what is allocated in or below these frames; a glob, such as 'com.acme.App.quote'");
  add(kThreadFilter, "thread", OptionType::kTexts, "Only threads with these names; a glob");
  add(kTimeFilter, "since", OptionType::kText,
      "Only from this moment on: " + std::string(kMomentSyntax));
  add(kTimeFilter, "until", OptionType::kText, "Only before this moment");
  add(kTimeFilter, "span", OptionType::kText,
      "Only within the spans of this name; NAME:N is the Nth, from 1, and NAME:last the last");
  add(kAppOption, "app", OptionType::kTexts,
      "Your own classes, for `line`; a glob, such as 'com.acme.*' (default: a guess)");
  const std::string name = command.name;
  Registry().emplace(name, std::move(command));
}

std::vector<const Command*> Commands() {
  std::vector<const Command*> commands;
  for (const auto& [name, command] : Registry()) commands.push_back(&command);
  return commands;
}

const Command* FindCommand(std::string_view name) {
  const auto found = Registry().find(name);
  return found == Registry().end() ? nullptr : &found->second;
}

absl::StatusOr<bool> RunCommand(const Command& command, const TraceReader* trace,
                                Arguments arguments, TableSink& sink, Progress progress) {
  if (command.takes_trace && trace == nullptr) {
    return absl::InvalidArgumentError(absl::StrCat(command.name, " needs a trace"));
  }
  QTR_RETURN_IF_ERROR(CheckArguments(command, arguments));
  CommandContext context{trace, std::move(arguments), {}, sink, std::move(progress)};
  try {
    if (trace != nullptr) {
      NoteLosses(*trace, sink);
      QTR_RETURN_IF_ERROR(MakeFilter(command, context));
    }
    const absl::Status status = command.run(context);
    QTR_RETURN_IF_ERROR(context.misuse);
    QTR_RETURN_IF_ERROR(status);
  } catch (const std::bad_alloc&) {
    return absl::ResourceExhaustedError("out of memory");
  }
  return context.passed;
}

absl::StatusOr<Table> Query(const TraceReader& trace, std::string_view command, Arguments arguments,
                            Progress progress) {
  const Command* found = FindCommand(command);
  if (found == nullptr) {
    return absl::InvalidArgumentError(absl::StrCat("there is no command ", std::string(command)));
  }
  Table table;
  QTR_RETURN_IF_ERROR(
      RunCommand(*found, &trace, std::move(arguments), table, std::move(progress)).status());
  return table;
}

}  // namespace qtrtrace
