// The commands. Each is declared once, in its own file, and so becomes a subcommand of qtr-replay
// and a method in Python:
//
//   const CommandRegistration kLeaksCommand({
//       .name = "leaks",
//       .summary = "Sites whose live bytes keep growing",
//       .options = {{.name = "top", .type = OptionType::kInteger, .help = "Rows to show",
//                    .default_value = int64_t{20}}},
//       .filters = kObjectFilters,
//       .run = RunLeaks,
//   });
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "qtrtrace/api.h"
#include "qtrtrace/filter.h"
#include "qtrtrace/lines.h"
#include "qtrtrace/progress.h"
#include "qtrtrace/replay.h"
#include "qtrtrace/table.h"
#include "qtrtrace/trace_reader.h"

namespace qtrtrace {

enum class OptionType : uint8_t {
  kFlag,     // bool
  kInteger,  // int64_t, not negative
  kReal,     // double
  kText,     // std::string
  kPath,     // std::string
  kTexts,    // std::vector<std::string>; the option may be repeated
  kPaths,    // std::vector<std::string>
};

// std::monostate means not given.
using OptionValue =
    std::variant<std::monostate, bool, int64_t, double, std::string, std::vector<std::string>>;

struct Option {
  std::string name;  // In snake_case, as Python takes it; the command line has dashes. No keyword.
  OptionType type = OptionType::kText;
  std::string help;
  OptionValue default_value;
  std::vector<std::string> choices;  // If not empty, the texts allowed.
  bool required = false;
  bool positional = false;  // Follows the trace.
  char short_name = 0;
};

using Arguments = std::map<std::string, OptionValue, std::less<>>;

// The common options that a command takes, and from which CommandContext::filter is made.
inline constexpr uint32_t kTypeFilter = 1;    // type
inline constexpr uint32_t kSiteFilter = 2;    // site
inline constexpr uint32_t kThreadFilter = 4;  // thread
inline constexpr uint32_t kTimeFilter = 8;    // since, until, span
inline constexpr uint32_t kUnderFilter = 16;  // under
inline constexpr uint32_t kAppOption = 32;    // app, for CommandContext::lines
inline constexpr uint32_t kEventFilters = kTypeFilter | kSiteFilter | kThreadFilter | kTimeFilter;
inline constexpr uint32_t kObjectFilters = kEventFilters | kUnderFilter | kAppOption;

// The options of kTimeFilter, which make the filter's window.
inline constexpr std::array kWindowOptions = {"since", "until", "span"};

// What a running command works with.
struct QTR_API CommandContext {
  const TraceReader* reader = nullptr;  // Null if the command takes no trace.
  Arguments arguments;                  // Checked, with defaults filled in.
  Filter filter;
  TableSink& sink;
  Progress progress;
  // Clear it if the table is whole but its answer is a failure; qtr-replay then exits with 1.
  bool passed = true;
  ReplayCache cache;
  // Set by reading an option that the command lacks, or as another type. RunCommand returns it.
  mutable absl::Status misuse;
  // Made by lines() or for --under. From then on, Replay and HeapAt follow the stacks.
  mutable std::optional<Lines> known_lines;
  mutable bool has_noted_lines = false;

  const TraceReader& trace() const { return *reader; }
  const Definitions& definitions() const { return reader->definitions(); }
  // Call it before the replay whose objects' lines you want. It notes what was guessed.
  const Lines& lines() const;

  bool Has(std::string_view option) const;
  // An option that was not given and has no default reads as false, 0 or empty.
  bool Flag(std::string_view option) const;
  int64_t Integer(std::string_view option) const;
  double Real(std::string_view option) const;
  std::string Text(std::string_view option) const;
  std::vector<std::string> Texts(std::string_view option) const;

  // Fails, naming the --detail to record with, if the trace has less.
  absl::Status Require(Detail detail, std::string_view purpose) const;
  // As Window::Locate and HeapAt, with this context's window, progress and cache.
  absl::StatusOr<uint64_t> Locate(std::string_view moment);
  absl::StatusOr<HeapGraph> HeapAt(uint64_t position);
  // Replays the trace with this context's progress, and notes what weakens the result.
  absl::StatusOr<ReplayTotals> Replay(std::span<ReplayObserver* const> observers,
                                      ReplayOptions options = {});
  absl::StatusOr<ReplayTotals> Replay(ReplayObserver& observer, ReplayOptions options = {});
};

struct Command {
  std::string name;
  std::string summary;          // One line, without a full stop.
  std::string description;      // Further help, such as what the columns mean.
  std::vector<Option> options;  // Registration appends those of `filters`.
  uint32_t filters = 0;
  bool takes_trace = true;
  // Writes at most one table to the sink. InvalidArgument means wrong usage, and exit status 2.
  std::function<absl::Status(CommandContext&)> run;
};

// Define one at namespace scope.
class QTR_API CommandRegistration {
 public:
  explicit CommandRegistration(Command command);
};

// By name. The pointers stay valid.
QTR_API std::vector<const Command*> Commands();
QTR_API const Command* FindCommand(std::string_view name);  // Null if there is none.

// Checks the arguments, notes the trace's losses and gaps, and runs the command. `trace` is null
// if it takes none. Returns CommandContext::passed.
QTR_API absl::StatusOr<bool> RunCommand(const Command& command, const TraceReader* trace,
                                        Arguments arguments, TableSink& sink,
                                        Progress progress = {});

// Runs a command by name and keeps its table.
QTR_API absl::StatusOr<Table> Query(const TraceReader& trace, std::string_view command,
                                    Arguments arguments = {}, Progress progress = {});

}  // namespace qtrtrace
