#include "libtrace/import/log_compilation/log_compilation.h"

#include <memory>
#include <optional>
#include <string>
#include <utility>

#include "absl/algorithm/container.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "libtrace/import/common/xml_scanner.h"
#include "libtrace/import/log_compilation/attributes.h"
#include "libtrace/import/log_compilation/task_reader.h"
#include "libtrace/support/java_names.h"
#include "qtrtrace/status_macros.h"

namespace qtrtrace::import {
namespace {

using telemetry::CodeEventKind;

std::optional<CodeEventKind> CodeEventKindOf(std::string_view element,
                                             const XmlAttributes& attributes) {
  if (element == "task_queued") return CodeEventKind::kQueued;
  if (element == "nmethod") return CodeEventKind::kInstalled;
  if (element == "deoptimized") return CodeEventKind::kDeoptimized;
  // One without a thread was only planted, in a task whose start is missing.
  if (element == "uncommon_trap" && attributes.Number("thread")) return CodeEventKind::kTrap;
  if (element == "make_zombie") return CodeEventKind::kZombie;
  if (element != "make_not_entrant") return std::nullopt;
  return attributes.Text("zombie") == "1" ? CodeEventKind::kZombie : CodeEventKind::kNotEntrant;
}

// Reads the log of one process: its header and run-time events. Tasks go to a TaskReader.
class ProcessLogReader {
 public:
  explicit ProcessLogReader(const LogSink& sink)
      : log_(telemetry::Format::kLogCompilation, sink), tasks_(log_) {}

  void Open(std::string_view element, const XmlAttributes& attributes) {
    if (element == "fragment") {
      text_of_ = TextOf::kFragment;
    } else if (tasks_.in_task() || element == "task") {
      tasks_.Open(element, attributes);
    } else if (const auto kind = CodeEventKindOf(element, attributes)) {
      StartEvent(*kind, attributes);
    } else if (element == "jvms" && event_ && event_->frames.size() < XmlScanner::kMaxDepth) {
      event_->frames.push_back(
          {AddSpelledMethod(log_, attributes.Text("method")), BytecodeIndexOf(attributes)});
    } else if (element == "hotspot_log" || element == "start_compile_thread") {
      telemetry::Source& source = log_.added().source;
      source.process = attributes.Number("process").value_or(source.process);
      if (const auto start = attributes.Nanos("time_ms", 1)) {
        source.start_unix_nanos = static_cast<int64_t>(*start * 1'000'000);
      }
    } else if (element == "name" || element == "release") {
      text_of_ = in_header_ ? TextOf::kVersion : TextOf::kNothing;
    } else if (element == "vm_version") {
      in_header_ = true;
    }
  }

  void Close(std::string_view element) {
    if (element == "fragment") {
      EndFragment();
    } else if (tasks_.in_task()) {
      tasks_.Close(element);
    } else if (element != "jvms") {
      EndEvent();
      text_of_ = TextOf::kNothing;
      if (element == "vm_version") in_header_ = false;
    }
  }

  void Text(std::string_view text) {
    if (text_of_ == TextOf::kFragment && fragment_.size() < kMaxFragmentBytes) fragment_ += text;
    if (text_of_ == TextOf::kVersion && version_.size() < kMaxVersionBytes) {
      version_ += text.substr(0, kMaxVersionBytes);
    }
  }

  absl::Status Finish() {
    EndEvent();
    EndFragment();
    absl::c_replace(version_, '\n', ' ');
    absl::RemoveExtraAsciiWhitespace(&version_);
    log_.added().source.jvm = CleanUtf8(version_);
    status_.Update(log_.Finish());
    return status_;
  }

 private:
  static constexpr size_t kMaxFragmentBytes = size_t{64} << 20;
  static constexpr size_t kMaxVersionBytes = 200;

  void StartEvent(CodeEventKind kind, const XmlAttributes& attributes) {
    EndEvent();
    // `deoptimized` has no stamp, but the events are in order.
    time_ = StampOf(attributes).value_or(time_);
    const bool is_wrapper = attributes.Text("compile_kind") == "c2n";
    const std::string_view method = attributes.Text("method");
    const std::string_view reason = attributes.Text("reason");
    event_ = {
        .kind = kind,
        .id = CompileIdOf(attributes),
        .time = time_,
        .method = method.empty() ? kNoIndex : AddSpelledMethod(log_, method),
        .compiler = log_.AddName(
            is_wrapper ? "native"
                       : absl::AsciiStrToLower(std::string(attributes.Text("compiler")))),
        .level = attributes.Number("level"),
        .bytecodes = attributes.Number("bytes"),
        .code_size = attributes.Number("size"),
        .address = attributes.Number("address"),
        .thread = attributes.Number("thread"),
        .reason = log_.AddName(reason.empty() ? attributes.Text("comment") : reason),
        .action = log_.AddName(attributes.Text("action")),
    };
  }

  void EndEvent() {
    if (!event_) return;
    log_.added().code_events.push_back(std::move(*event_));
    event_.reset();
    log_.FlushIfFull();
  }

  // The task that was running at exit is quoted as text, and may end anywhere.
  void EndFragment() {
    tasks_.EndTask();
    status_.Update(XmlScanner(tasks_).Feed(std::exchange(fragment_, {}), 0));
    tasks_.EndTask();
    text_of_ = TextOf::kNothing;
  }

  LogBuilder log_;
  TaskReader tasks_;
  absl::Status status_;
  std::optional<telemetry::CodeEvent> event_;
  telemetry::Time time_ = 0;
  bool in_header_ = false;
  enum class TextOf : uint8_t { kNothing, kVersion, kFragment } text_of_ = TextOf::kNothing;
  std::string version_;
  std::string fragment_;
};

// Starts a new log at each `hotspot_log`, as files that were joined have several.
class CompilationLogHandler : public XmlHandler {
 public:
  explicit CompilationLogHandler(const LogSink& sink) : sink_(sink) {}

  void Open(std::string_view element, const XmlAttributes& attributes) override {
    if (element == "hotspot_log") {
      status_.Update(Finish());
      ++unclosed_logs_;
    }
    if (reader_ == nullptr) reader_ = std::make_unique<ProcessLogReader>(sink_);
    reader_->Open(element, attributes);
  }
  void Close(std::string_view element) override {
    if (element == "hotspot_log") --unclosed_logs_;
    if (reader_ != nullptr) reader_->Close(element);
  }
  void Text(std::string_view text) override {
    if (reader_ != nullptr) reader_->Text(text);
  }
  bool WantsBare(std::string_view element) const override {
    return element == "fragment" || element == "vm_version" || element == "name" ||
           element == "release";
  }

  absl::Status Finish() {
    if (reader_ != nullptr) status_.Update(std::exchange(reader_, nullptr)->Finish());
    return status_;
  }
  bool cut() const { return unclosed_logs_ > 0; }

 private:
  const LogSink& sink_;
  std::unique_ptr<ProcessLogReader> reader_;
  absl::Status status_;
  int unclosed_logs_ = 0;
};

}  // namespace

absl::Status ImportLogCompilation(Input& input, const LogSink& sink, Losses& losses) {
  CompilationLogHandler handler(sink);
  XmlScanner scanner(handler);
  for (std::string_view lines = input.NextLines(); !lines.empty(); lines = input.NextLines()) {
    QTR_RETURN_IF_ERROR(scanner.Feed(lines, input.offset() - lines.size()));
  }
  scanner.broken_tags().Report("unreadable tags", "byte", losses);
  if (handler.cut()) {
    losses.push_back(absl::StrCat("the log is cut off at byte ", input.offset(),
                                  "; if the JVM was killed, its tasks are in hs_c*_pid*.log files, "
                                  "which can be imported with it"));
  }
  return handler.Finish();
}

}  // namespace qtrtrace::import
