// qtr-replay: every registered command as a subcommand.

#include <CLI/CLI.hpp>
#include <algorithm>
#include <charconv>
#include <filesystem>
#include <iostream>
#include <map>
#include <memory>
#include <string>
#include <vector>

#include "libtrace/platform/process.h"
#include "progress_bar.h"
#include "qtrtrace/command.h"
#include "qtrtrace/status_macros.h"
#include "qtrtrace/table_writers.h"

namespace qtrtrace {
namespace {

constexpr int kFailure = 1;
constexpr int kWrongUsage = 2;

const std::map<std::string, TableFormat> kFormats = {
    {"table", TableFormat::kText}, {"csv", TableFormat::kCsv}, {"json", TableFormat::kJson}};

struct Request {
  std::string trace;
  std::string format = "table";
  Arguments arguments;
};

// Breaks text into lines that fit a terminal, for a column that starts at `indent`.
std::string Wrap(std::string text, size_t indent) {
  constexpr size_t kLineWidth = 100;
  const size_t width = kLineWidth - indent;
  for (size_t start = 0; text.size() - start > width;) {
    size_t end = text.find('\n', start);
    if (end > start + width) end = text.rfind(' ', start + width);
    if (end == std::string::npos || end < start) break;
    text[end] = '\n';
    start = end + 1;
  }
  return text;
}

template <typename T>
CLI::Option* AddValue(CLI::App& app, const std::string& names, const Option& option,
                      Arguments& arguments) {
  return app.add_option_function<T>(names, [&](const T& value) { arguments[option.name] = value; });
}

CLI::Option* AddTyped(CLI::App& app, const std::string& names, const Option& option,
                      Arguments& arguments) {
  using Texts = std::vector<std::string>;
  switch (option.type) {
    case OptionType::kFlag:
      return app.add_flag_callback(names, [&] { arguments[option.name] = true; });
    case OptionType::kInteger:
      return AddValue<int64_t>(app, names, option, arguments)->type_name("N");
    case OptionType::kReal:
      return AddValue<double>(app, names, option, arguments)->type_name("NUMBER");
    case OptionType::kText:
      return AddValue<std::string>(app, names, option, arguments);
    case OptionType::kPath:
      return AddValue<std::string>(app, names, option, arguments)->type_name("PATH");
    default:
      // One value each time, so that a repeated option does not swallow the trace.
      return AddValue<Texts>(app, names, option, arguments)
          ->type_name(option.type == OptionType::kPaths ? "PATH" : "TEXT")
          ->allow_extra_args(option.positional);
  }
}

void AddOption(CLI::App& app, const Option& option, Arguments& arguments) {
  std::string names = option.name;
  std::ranges::replace(names, '_', '-');
  if (!option.positional) names.insert(0, 2, '-');
  if (option.short_name != 0) names = std::string{'-', option.short_name, ','} + names;
  std::string help = option.help;
  for (const std::string& choice : option.choices) {
    help += (&choice == option.choices.data() ? ": " : ", ") + choice;
  }
  CLI::Option* added = AddTyped(app, names, option, arguments);
  added->description(Wrap(help, app.get_formatter()->get_column_width()))
      ->required(option.required);
  const OptionValue& fallback = option.default_value;
  if (const auto* text = std::get_if<std::string>(&fallback)) added->default_str(*text);
  if (const auto* number = std::get_if<int64_t>(&fallback)) {
    added->default_str(std::to_string(*number));
  }
  if (const auto* real = std::get_if<double>(&fallback)) {
    added->default_str(FormatCell(*real, Unit::kNone));
  }
}

void AddCommand(CLI::App& app, const Command& command, Request& request) {
  CLI::App& sub = *app.add_subcommand(command.name, command.summary);
  sub.footer(Wrap(command.description, 0));
  if (command.takes_trace) {
    sub.add_option("trace", request.trace, "The trace to read")->type_name("PATH")->required();
  }
  for (const Option& option : command.options) AddOption(sub, option, request.arguments);
  // Taken but not shown, so that RunCommand can say why they do not apply.
  for (const std::string name : kWindowOptions) {
    if (sub.get_option_no_throw("--" + name) != nullptr) continue;
    sub.add_option_function<std::string>(
           "--" + name,
           [&request, name](const std::string& value) { request.arguments[name] = value; })
        ->group("");
  }
  sub.add_option("--format", request.format, "How to print the result")
      ->check(CLI::IsMember(kFormats))
      ->capture_default_str();
}

// In a pipe no name is cut, so that it can be searched for.
TextWidth WidthOfOutput() {
  constexpr size_t kPipeColumns = 160;
  Environment environment = CurrentEnvironment();
  const std::string asked = environment["COLUMNS"];
  uint16_t columns = 0;
  const auto [end, error] = std::from_chars(asked.data(), asked.data() + asked.size(), columns);
  // Readline exports both to all that a program such as Python starts, which nobody meant for
  // pipes.
  const bool is_of_terminal = columns != 0 && environment.contains("LINES");
  if (error != std::errc() || *end != '\0' || (is_of_terminal && !IsTerminal(Stream::kOutput))) {
    columns = TerminalColumns(Stream::kOutput);
    if (columns == 0) return {kPipeColumns};
  }
  return {columns, /*cuts_names=*/columns != 0};
}

absl::StatusOr<bool> Execute(const Command& command, Request request) {
  std::unique_ptr<TraceReader> trace;
  if (command.takes_trace) {
    QTR_ASSIGN_OR_RETURN(trace, TraceReader::Open(request.trace));
  }
  const auto writer =
      MakeTableWriter(kFormats.at(request.format), std::cout, std::cerr, WidthOfOutput());
  ProgressBar bar(*writer);
  return RunCommand(command, trace.get(), std::move(request.arguments), bar,
                    [&](std::string_view stage, double fraction) {
                      bar.Show(stage, fraction);
                      return true;
                    });
}

int Fail(int exit_status, std::string_view message) {
  std::cerr << "qtr-replay: " << FormatCell(message, Unit::kNone) << '\n';
  return exit_status;
}

int Main(std::vector<std::string> words) {
  CLI::App app("Answers questions about a trace made by qtr-record.", "qtr-replay");
  app.footer("qtr-replay TRACE means summary. For a subcommand's options, add --help to it.");
  app.set_version_flag("--version", "qtr-replay " QTRTRACE_VERSION);
  app.require_subcommand(1);
  Request request;
  for (const Command* command : Commands()) AddCommand(app, *command, request);

  if (words.empty()) {
    std::cerr << app.help();
    return kWrongUsage;
  }
  const std::string first = words.front();
  if (!first.starts_with('-') && FindCommand(first) == nullptr) {
    std::error_code ignored;
    if (first.find_first_of("./") == std::string::npos &&
        !std::filesystem::exists(first, ignored)) {
      return Fail(kWrongUsage, first + " is neither a subcommand nor a file; see --help");
    }
    words.insert(words.begin(), "summary");
  }
  try {
    std::ranges::reverse(words);
    app.parse(words);
  } catch (const CLI::Success& success) {
    return app.exit(success);
  } catch (const CLI::ParseError& error) {
    return Fail(kWrongUsage, std::string(error.what()) + "; see --help");
  }
  const Command& command = *FindCommand(app.get_subcommands().front()->get_name());
  const absl::StatusOr<bool> passed = Execute(command, std::move(request));
  if (passed.ok()) return *passed ? 0 : kFailure;
  return Fail(absl::IsInvalidArgument(passed.status()) ? kWrongUsage : kFailure,
              std::string(passed.status().message()));
}

}  // namespace
}  // namespace qtrtrace

int main(int argc, char** argv) { return qtrtrace::Main({argv + 1, argv + argc}); }
