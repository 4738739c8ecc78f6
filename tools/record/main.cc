// qtr-record: runs a command with the recording agent in its JVMs.

#include <CLI/CLI.hpp>
#include <filesystem>
#include <iostream>
#include <string>
#include <utility>

#include "libtrace/platform/child_process.h"
#include "libtrace/platform/socket/control_socket.h"
#include "tools/record/recording.h"

namespace qtrtrace {
namespace {

namespace fs = std::filesystem;

// Beyond these, the status is the command's. The high ones are as in env(1) and timeout(1).
constexpr int kWrongUsage = 2;
constexpr int kRecordingFailed = 125;
constexpr int kCannotRun = 126;
constexpr int kNoSuchCommand = 127;

constexpr const char* kFooter = R"(Examples:
  qtr-record -o run.qtr -- java -jar app.jar
  qtr-record -o 'test-%p.qtr' --detail calls -- mvn test
  qtr-record --span com.acme.App.quote --start-at 1m --duration 30s -- java -jar app.jar
  qtr-record --paused -- java -jar app.jar &
  qtr-record --pid $! start

The exit status is the command's. It is 125 if recording failed and the command did not,
and 126 or 127 if the command could not be run.)";

void Complain(absl::string_view message) { std::cerr << "qtr-record: " << message << '\n'; }

void DeclareOptions(CLI::App& app, RecordOptions& options) {
  options.output = "run.qtr";
  app.add_option("-o,--output", options.output,
                 "The trace (default run.qtr). %p is the JVM's process id; without it, further "
                 "JVMs write NAME.PID.qtr")
      ->option_text("FILE");
  app.add_flag("-f,--force", options.force, "Replace the trace if it exists");
  app.add_option("--detail", options.detail,
                 "lifetimes (default); calls adds method entries and exits; uses adds every read "
                 "and write")
      ->option_text("LEVEL");
  app.add_option("--stacks", options.stacks,
                 "full (default) gives each object its allocation stack; none is a little faster")
      ->option_text("KIND");
  app.add_option("--span", options.spans,
                 "Make each call of a matching method a span, as in com.acme.App.quote or "
                 "'com.acme.*Controller.*'. Repeatable")
      ->allow_extra_args(false)
      ->option_text("METHOD");
  app.add_flag("--paused", options.is_paused, "Load the agent, but record nothing until started");
  app.add_option("--start-at", options.start_at,
                 "Start at the first call of a matching method, or after a time such as 90s")
      ->option_text("METHOD|DURATION");
  app.add_option("--duration", options.duration, "Stop after this long; the program carries on")
      ->option_text("DURATION");
  app.add_option("--snapshot-every", options.snapshot_every_seconds,
                 "Also save the JVM's own heap this often, for qtr-replay verify")
      ->option_text("SECONDS");
  app.add_option("--with", options.with,
                 "jfr, jit or both: turn on Flight Recorder or the compilation log, and fold it "
                 "into the trace")
      ->delimiter(',')
      ->allow_extra_args(false)
      ->option_text("LOGS");
  const CLI::AsSizeValue size(/*kb_is_1000=*/true);
  app.add_option("--max-size", options.max_size_bytes,
                 "Stop recording at this file size, such as 500MB or 2GiB")
      ->transform(size)
      ->option_text("SIZE");
  app.add_option("--buffer-budget", options.buffer_budget_bytes,
                 "Memory for the recorder's buffers (default 256MiB)")
      ->transform(size)
      ->option_text("SIZE");
  CLI::Option* no_forks = app.add_flag_callback(
      "--no-forks", [&] { options.reach = Reach::kDirect; },
      "Record only the java command itself, and leave its environment alone");
  app.add_flag_callback(
         "--embedded", [&] { options.reach = Reach::kEmbedded; },
         "Also record JVMs made through JNI, by way of JAVA_TOOL_OPTIONS")
      ->excludes(no_forks);
  app.add_option("COMMAND", options.command, "java, or anything that starts JVMs")
      ->option_text("...");
  app.positionals_at_end();
  app.set_version_flag("--version", "qtr-record " QTRTRACE_VERSION);
  app.footer(kFooter);
}

// The libraries are in ../lib in the build tree, and where the installation put them otherwise.
fs::path LibraryDir() {
  std::error_code ignored;
  const fs::path bin = CurrentExecutable().parent_path();
  const fs::path installed = (bin / QTRTRACE_LIBDIR_FROM_BINDIR).lexically_normal();
  return fs::exists(installed / "libqtr_agent.so", ignored) ? installed : bin.parent_path() / "lib";
}

void Report(const Recording& recording, const RecordOutcome& outcome) {
  const bool agent_said_so = absl::IsAborted(outcome.status) && recording.is_direct();
  if (!outcome.status.ok() && !agent_said_so) Complain(outcome.status.message());
  for (const fs::path& trace : outcome.incomplete) {
    if (!outcome.status.ok()) break;  // That says why.
    Complain(trace.string() + " is not complete: its JVM was killed, crashed or is still running");
  }
  for (const std::string& note : outcome.notes) Complain(note);
  const bool has_several = outcome.traces.size() > 1;
  if (!IsTerminal(Stream::kError) && !has_several) return;
  for (size_t i = 0; i < outcome.traces.size(); ++i) {
    std::error_code error;
    const uintmax_t bytes = fs::file_size(outcome.traces[i], error);
    if (error) continue;
    std::cerr << "qtr-record: wrote " << outcome.traces[i].string() << " (" << std::fixed
              << std::setprecision(1) << static_cast<double>(bytes) / (1 << 20) << " MiB)"
              << (has_several ? ": " + outcome.makers[i] : "") << '\n';
  }
}

// Prints the path of the trace that it has started or stopped.
int Control(ProcessId process, const std::vector<std::string>& words) {
  const bool is_mark = words.size() == 2 && words[0] == "mark" && !words[1].empty();
  if (!is_mark && (words.size() != 1 || (words[0] != "start" && words[0] != "stop"))) {
    Complain("--pid takes start, stop or mark NAME");
    return kWrongUsage;
  }
  const absl::StatusOr<std::string> trace =
      AskProcess(process, is_mark ? "mark " + words[1] : words[0]);
  if (!trace.ok()) {
    Complain("process " + std::to_string(process) + ": " + std::string(trace.status().message()));
    return kRecordingFailed;
  }
  if (!is_mark && !trace->empty()) std::cout << *trace << '\n';
  return 0;
}

int Record(const RecordOptions& options) {
  absl::StatusOr<std::unique_ptr<Recording>> prepared = Recording::Prepare(options);
  if (!prepared.ok()) {
    Complain(prepared.status().message());
    return absl::IsInvalidArgument(prepared.status()) ? kWrongUsage : kRecordingFailed;
  }
  std::unique_ptr<Recording> recording = *std::move(prepared);
  const absl::StatusOr<ProcessId> child =
      StartChild(recording->command(), recording->environment());
  if (!child.ok()) {
    Complain(std::string(child.status().message()) + "; check the command and PATH");
    return absl::IsNotFound(child.status()) ? kNoSuchCommand : kCannotRun;
  }

  const Exit ended = AwaitChild(*child);
  const RecordOutcome outcome = recording->Outcome();
  Report(*recording, outcome);
  recording->Close();
  if (ended.signal != 0) DieBySignal(ended.signal);
  return ended.status == 0 && !outcome.status.ok() ? kRecordingFailed : ended.status;
}

int Main(int argc, char** argv) {
  CLI::App app("Runs a command and records what its JVMs do to their heaps.", "qtr-record");
  RecordOptions options{.environment = CurrentEnvironment(), .library_dir = LibraryDir()};
  DeclareOptions(app, options);
  std::optional<ProcessId> process;
  CLI::Option* control = app.add_option("--pid", process,
                                        "Instead of running a command, tell a JVM that runs under "
                                        "the agent to start, stop or mark NAME")
                             ->check(CLI::PositiveNumber)
                             ->option_text("PID");
  for (CLI::Option* other : app.get_options()) {
    if (other != control && other->nonpositional()) control->excludes(other);
  }
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    Complain(std::string(error.what()) + "; see qtr-record --help");
    return kWrongUsage;
  }
  return process ? Control(*process, options.command) : Record(options);
}

}  // namespace
}  // namespace qtrtrace

int main(int argc, char** argv) { return qtrtrace::Main(argc, argv); }
