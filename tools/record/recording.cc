#include "tools/record/recording.h"

#include <cerrno>
#include <cmath>
#include <cstdio>
#include <fstream>
#include <system_error>
#include <utility>

#include "absl/strings/match.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/strip.h"
#include "absl/time/time.h"
#include "libtrace/platform/paths.h"
#include "tools/record/java_arguments.h"

namespace qtrtrace {
namespace {

namespace fs = std::filesystem;

constexpr const char* kAgentLibrary = "libqtr_agent.so";
constexpr const char* kPreloadLibrary = "libqtr_preload.so";

// The agent's options are separated by commas.
std::string EscapeForAgent(const fs::path& path) {
  return absl::StrReplaceAll(path.string(), {{"%", "%%"}, {",", "%c"}});
}

struct Output {
  fs::path path;        // Absolute, since a command may change directory before it starts a JVM.
  std::string pattern;  // The same, as the agent takes it.
  bool names_process = false;
};

Output ResolveOutput(const fs::path& output) {
  std::error_code ignored;
  const fs::path base = output.is_absolute() ? fs::path() : fs::current_path(ignored);
  const std::string pattern =
      absl::StrReplaceAll(output.string(), {{"%%", "%%"}, {"%p", "%p"}, {"%", "%%"}, {",", "%c"}});
  return {.path = base / absl::StrReplaceAll(output.string(), {{"%%", "%"}}),
          .pattern = (fs::path(EscapeForAgent(base)) / pattern).string(),
          .names_process = absl::StrContains(absl::StrReplaceAll(pattern, {{"%%", ""}}), "%p")};
}

std::optional<double> SecondsOf(const std::string& text) {
  double seconds = 0;
  if (absl::Duration duration;
      !absl::SimpleAtod(text, &seconds) && absl::ParseDuration(text, &duration))
    seconds = absl::ToDoubleSeconds(duration);
  return std::isfinite(seconds) && seconds > 0 ? std::optional(seconds) : std::nullopt;
}

// No method's name begins with a digit.
bool StartsAtTime(const RecordOptions& options) {
  return options.start_at && options.start_at->find_first_of("0123456789.-") == 0;
}

std::vector<std::string> MethodGlobs(const RecordOptions& options) {
  std::vector<std::string> globs = options.spans;
  if (options.start_at && !StartsAtTime(options)) globs.push_back(*options.start_at);
  return globs;
}

absl::Status CheckSchedule(const RecordOptions& options) {
  for (const auto& time :
       {options.duration, StartsAtTime(options) ? options.start_at : std::nullopt}) {
    if (time && !SecondsOf(*time))
      return absl::InvalidArgumentError(
          absl::StrCat("'", *time, "' is no duration above 0, such as 30s, 5m or 200ms"));
  }
  for (const std::string& glob : MethodGlobs(options)) {
    if (glob.find_first_of(".*") == std::string::npos ||
        glob.find_first_of("/(# \n") != std::string::npos) {
      return absl::InvalidArgumentError(
          absl::StrCat("'", glob, "' names no method; write it as com.acme.App.quote, or with *"));
    }
  }
  if (!options.with.empty() && (options.is_paused || options.start_at || options.duration))
    return absl::InvalidArgumentError(
        "--with logs the whole run, so it needs a recording of the whole run");
  return absl::OkStatus();
}

absl::Status CheckOptions(const RecordOptions& options) {
  if (options.command.empty()) {
    return absl::InvalidArgumentError("no command to record; give one such as java -jar app.jar");
  }
  if (options.detail != "lifetimes" && options.detail != "calls" && options.detail != "uses") {
    return absl::InvalidArgumentError(
        absl::StrCat("unknown detail '", options.detail, "'; choose lifetimes, calls or uses"));
  }
  if (options.stacks != "full" && options.stacks != "none") {
    return absl::InvalidArgumentError(
        absl::StrCat("unknown stacks '", options.stacks, "'; choose full or none"));
  }
  if (const auto seconds = options.snapshot_every_seconds;
      seconds && !(std::isfinite(*seconds) && *seconds > 0)) {
    return absl::InvalidArgumentError("the time between snapshots must be above 0 seconds");
  }
  if (options.max_size_bytes == 0 || options.buffer_budget_bytes == 0) {
    return absl::InvalidArgumentError("a size limit must be above 0 bytes");
  }
  // HotSpot refuses this before it loads the agent, and without naming it.
  constexpr std::string_view kArchiving = "-XX:ArchiveClassesAtExit";
  bool archives = false;
  ForEachJvmOption(options.command, [&](size_t /*index*/, std::string_view option) {
    archives |= option.starts_with(kArchiving);
  });
  if (archives) {
    return absl::InvalidArgumentError("a recorded JVM cannot write a class archive; leave out " +
                                      std::string(kArchiving));
  }
  for (const char* library : {kAgentLibrary, kPreloadLibrary}) {
    const fs::path path = options.library_dir / library;
    if (!IsReadable(path)) {
      return absl::FailedPreconditionError(
          absl::StrCat(path.string(), " is missing; build or install qtrtrace again"));
    }
  }
  return CheckSchedule(options);
}

absl::Status CheckWritable(const Output& output, bool force) {
  const std::string name = output.path.string();
  std::error_code ignored;
  if (const fs::file_status status = fs::status(output.path, ignored);
      !output.path.has_filename() || (fs::exists(status) && !fs::is_regular_file(status))) {
    return absl::InvalidArgumentError(
        absl::StrCat(name, " is not a regular file; name a file such as run.qtr"));
  }
  if (!force && !output.names_process && fs::exists(fs::symlink_status(output.path, ignored))) {
    return absl::AlreadyExistsError(
        absl::StrCat(name, " exists; choose another name or add --force"));
  }
  if (const std::error_code error = CheckWritableFolder(output.path.parent_path())) {
    return {absl::ErrnoToStatusCode(error.value()),
            absl::StrCat("cannot write ", name, ": ", error.message(),
                         "; choose a folder that exists and is writable")};
  }
  return absl::OkStatus();
}

std::string AgentArgument(const RecordOptions& options, const Output& output,
                          const fs::path& status_file, const fs::path& force_token) {
  std::string argument = absl::StrCat("-agentpath:", (options.library_dir / kAgentLibrary).string(),
                                      "=file=", output.pattern, ",detail=", options.detail,
                                      ",status=", EscapeForAgent(status_file));
  if (options.stacks != "full") absl::StrAppend(&argument, ",stacks=", options.stacks);
  // With one name for all JVMs, `force` would let each overwrite the trace of the one before.
  if (!output.names_process) {
    absl::StrAppend(&argument, ",siblings");
    if (options.force) absl::StrAppend(&argument, ",force-once=", EscapeForAgent(force_token));
  } else if (options.force) {
    absl::StrAppend(&argument, ",force");
  }
  const auto add = [&](const char* name, const auto& value) {
    if (value) absl::StrAppend(&argument, ",", name, "=", *value);
  };
  for (const std::string& glob : options.spans)
    absl::StrAppend(&argument, ",span=", EscapeForAgent(glob));
  if (options.is_paused) absl::StrAppend(&argument, ",paused");
  if (StartsAtTime(options)) {
    add("start-after", SecondsOf(*options.start_at));
  } else if (options.start_at) {
    absl::StrAppend(&argument, ",start-at=", EscapeForAgent(*options.start_at));
  }
  if (options.duration) add("duration", SecondsOf(*options.duration));
  add("snapshot-every", options.snapshot_every_seconds);
  add("max-size", options.max_size_bytes);
  add("buffer-budget", options.buffer_budget_bytes);
  return argument;
}

void Extend(std::string& list, const char* separator, const std::string& item) {
  absl::StrAppend(&list, list.empty() ? "" : separator, item);
}

}  // namespace

absl::StatusOr<std::unique_ptr<Recording>> Recording::Prepare(const RecordOptions& options) {
  if (absl::Status status = CheckOptions(options); !status.ok()) return status;
  const Output output = ResolveOutput(options.output);
  if (absl::Status status = CheckWritable(output, options.force); !status.ok()) return status;

  std::unique_ptr<Recording> recording(new Recording(options));
  std::error_code error;
  const fs::path temporary = fs::canonical(fs::temp_directory_path(error), error);
  if (error) return absl::FailedPreconditionError("no temporary folder; set TMPDIR to one");
  absl::StatusOr<fs::path> status_file = MakeUniqueFile(temporary / "qtr-record-");
  if (!status_file.ok()) return status_file.status();
  recording->status_file_ = *status_file;
  if (options.force) {
    const absl::StatusOr<fs::path> token = MakeUniqueFile(temporary / "qtr-record-");
    if (!token.ok()) return token.status();
    recording->force_token_ = *token;
  }

  absl::Status status = recording->Inject(
      options, AgentArgument(options, output, *status_file, recording->force_token_));
  if (status.ok() && !options.with.empty()) {
    status = recording->is_direct()
                 ? recording->logs_.Enable(options.with, status_file->string() + ".logs",
                                           recording->command_)
                 : absl::InvalidArgumentError("--with needs a command that is java itself");
  }
  if (!status.ok()) return status;
  return recording;
}

Recording::Recording(const RecordOptions& options)
    : command_(options.command),
      environment_(options.environment),
      method_globs_(MethodGlobs(options)),
      has_starting_point_(options.start_at.has_value()) {}

void Recording::Close() {
  logs_.Remove();
  for (fs::path* file : {&status_file_, &force_token_}) {
    if (!file->empty()) std::remove(std::exchange(*file, {}).c_str());
  }
}

bool Recording::is_direct() const { return fs::path(command_.front()).filename() == "java"; }

absl::Status Recording::Inject(const RecordOptions& options, const std::string& agent_argument) {
  if (options.reach == Reach::kDirect && !is_direct()) {
    return absl::InvalidArgumentError(
        absl::StrCat(command_.front(),
                     " is not java, so only the JVMs that it forks can be "
                     "recorded; leave out --no-forks"));
  }
  // LD_PRELOAD has no way to quote its separators.
  const std::string preload = (options.library_dir / kPreloadLibrary).string();
  const bool can_preload = preload.find_first_of(" :") == std::string::npos;
  if (options.reach == Reach::kEmbedded || (!is_direct() && !can_preload)) {
    Extend(environment_["JAVA_TOOL_OPTIONS"], " ",
           absl::StrCat("'", absl::StrReplaceAll(agent_argument, {{"'", R"('"'"')"}}), "'"));
    return absl::OkStatus();
  }
  if (is_direct()) {
    command_.insert(command_.begin() + static_cast<ptrdiff_t>(AgentPosition(command_)),
                    agent_argument);
  }
  if (options.reach == Reach::kLaunched && can_preload) {
    Extend(environment_["LD_PRELOAD"], ":", preload);
    environment_[kAgentVariable] = agent_argument;
  }
  return absl::OkStatus();
}

RecordOutcome Recording::Outcome() const {
  RecordOutcome outcome;
  std::vector<std::string> unmatched = method_globs_;
  bool was_paused = false;
  std::ifstream reports(status_file_);
  for (std::string line; std::getline(reports, line);) {
    absl::string_view text = line;
    if (absl::ConsumePrefix(&text, "trace ")) {
      outcome.traces.emplace_back(std::string(text));
      outcome.incomplete.push_back(outcome.traces.back());
    } else if (absl::ConsumePrefix(&text, "of ")) {
      outcome.makers.emplace_back(text);
    } else if (absl::ConsumePrefix(&text, "matched ")) {
      std::erase(unmatched, std::string(text));
    } else if (text == "paused") {
      was_paused = true;
    } else if (absl::ConsumePrefix(&text, "ended ")) {
      std::erase(outcome.incomplete, fs::path(std::string(text)));
    } else if (absl::ConsumePrefix(&text, "error ")) {
      outcome.status.Update(absl::AbortedError(text));
    }
  }
  outcome.makers.resize(outcome.traces.size());
  // An agent says what has matched as its JVM ends.
  if ((was_paused || !outcome.traces.empty()) && outcome.incomplete.empty()) {
    for (const std::string& glob : unmatched)
      outcome.notes.push_back("no method that was loaded matches " + glob);
  }
  if (outcome.traces.empty() && was_paused && has_starting_point_) {
    outcome.status.Update(absl::NotFoundError(
        "nothing was recorded: the program ended before the point to start at"));
  } else if (outcome.traces.empty() && was_paused) {
    outcome.notes.emplace_back("nothing was recorded: the agent was never started");
  } else if (outcome.traces.empty()) {
    outcome.status.Update(absl::NotFoundError(
        absl::StrCat("nothing was recorded: ", command_.front(), " started no JVM",
                     is_direct() ? "" : "; if it makes one through JNI, add --embedded")));
  } else {
    outcome.status.Update(logs_.FoldInto(outcome.traces.front()));
  }
  return outcome;
}

}  // namespace qtrtrace
