// What qtr-record and Python's `record` share: everything but starting and awaiting the process.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "libtrace/platform/process.h"
#include "tools/record/jvm_logs.h"

namespace qtrtrace {

// Which of a command's JVMs are recorded.
enum class Reach : uint8_t {
  kLaunched,  // Each that `java` or another JDK tool starts.
  kDirect,    // Only the command itself, which must be `java`. The environment is left alone.
  kEmbedded,  // Also those made through JNI. Each prints "Picked up JAVA_TOOL_OPTIONS".
};

struct RecordOptions {
  std::vector<std::string> command;
  Environment environment;            // That the command would get without the recorder.
  std::filesystem::path library_dir;  // Holds libqtr_agent.so and libqtr_preload.so.
  std::filesystem::path output;       // %p stands for the JVM's process id, and %% for %.
  bool force = false;
  Reach reach = Reach::kLaunched;
  std::string detail = "lifetimes";
  std::string stacks = "full";
  std::vector<std::string> spans;  // Globs of methods.
  bool is_paused = false;
  std::optional<std::string> start_at;  // A glob of methods, or a duration.
  std::optional<std::string> duration;  // Such as `30s`, `1.5m` or `200ms`; seconds without a unit.
  std::optional<double> snapshot_every_seconds;
  std::optional<uint64_t> max_size_bytes;
  std::optional<uint64_t> buffer_budget_bytes;
  std::vector<std::string> with;  // `jfr`, `jit`: logs to fold into the trace of a `java` command.
};

struct RecordOutcome {
  std::vector<std::filesystem::path> traces;      // In the order in which they were begun.
  std::vector<std::filesystem::path> incomplete;  // Those of them that have not been ended.
  std::vector<std::string> makers;  // For each trace: its JVM's program and process id.
  std::vector<std::string> notes;   // What the user should know, though nothing failed.
  // NotFound if no JVM was reached; Aborted, with the agent's words, if a recording failed.
  absl::Status status;
};

// One run of a command under the recorder. Start command() in environment(), wait
// for the process, and read Outcome().
class Recording {
 public:
  // Fails, having changed nothing, if the options are wrong or the output cannot be written.
  static absl::StatusOr<std::unique_ptr<Recording>> Prepare(const RecordOptions& options);

  Recording(const Recording&) = delete;
  Recording& operator=(const Recording&) = delete;
  ~Recording() { Close(); }

  const std::vector<std::string>& command() const { return command_; }
  const Environment& environment() const { return environment_; }

  // Whether the command is `java` itself, whose agent reports errors on the caller's stderr.
  bool is_direct() const;

  // Call it once: it also folds the JVM's logs into the trace.
  RecordOutcome Outcome() const;
  // Removes its temporary files.
  void Close();

 private:
  explicit Recording(const RecordOptions& options);

  absl::Status Inject(const RecordOptions& options, const std::string& agent_argument);

  std::vector<std::string> command_;
  Environment environment_;
  std::filesystem::path status_file_;  // The agents append to it.
  std::vector<std::string> method_globs_;
  bool has_starting_point_ = false;
  JvmLogs logs_;
  std::filesystem::path force_token_;  // The first JVM to begin removes it, and replaces the trace.
};

}  // namespace qtrtrace
