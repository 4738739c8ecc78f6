#include "libtrace/import/log_compilation/task_reader.h"

#include <utility>

#include "libtrace/import/log_compilation/attributes.h"

namespace qtrtrace::import {

void TaskReader::StartTask(const XmlAttributes& attributes) {
  EndTask();
  task_ = {
      .id = CompileIdOf(attributes),
      .method = AddSpelledMethod(log_, attributes.Text("method")),
      .osr_bytecode_index = attributes.Number("osr_bci"),
      .level = attributes.Number("level"),
      .bytecodes = attributes.Number("bytes"),
      .start = StampOf(attributes).value_or(0),
  };
  symbols_.Clear();
  tree_.Reset(task_->method);
  open_phases_.clear();
  retrying_ = false;
}

void TaskReader::EndTask() {
  if (!task_) return;
  frames_ = nullptr;
  task_->tree = tree_.sites();
  log_.added().tasks.push_back(std::move(*task_));
  task_.reset();
  log_.FlushIfFull();
}

// The commonest elements come first.
bool TaskReader::OpenInliningElement(std::string_view element, const XmlAttributes& attributes) {
  using telemetry::InlineOutcome;
  if (element == "bc") {
    tree_.SetBytecodeIndex(BytecodeIndexOf(attributes));
  } else if (element == "call") {
    tree_.Call(symbols_.Method(attributes.Number("method")), attributes.Number("count"));
  } else if (element == "method") {
    symbols_.DefineMethod(attributes);
  } else if (element == "klass" || element == "type") {
    symbols_.DefineClass(attributes);
  } else if (element == "parse") {
    if (tree_.AwaitsRoot() && std::exchange(retrying_, false)) {
      tree_.Reset(task_->method);
      task_->eliminations.clear();
    }
    tree_.OpenBody(symbols_.Method(attributes.Number("method")));
  } else if (element == "inline_success" || element == "inline_fail") {
    tree_.Decide(element == "inline_fail" ? InlineOutcome::kFailed : InlineOutcome::kInlined,
                 log_.AddName(attributes.Text("reason")));
  } else if (element == "intrinsic") {
    tree_.Decide(InlineOutcome::kIntrinsic, log_.AddName(attributes.Text("id")));
  } else if (element == "inline_id") {
    if (const auto id = attributes.Number("id")) tree_.Defer(*id);
  } else if (element == "late_inline") {
    late_id_ = attributes.Number("inline_id");
    late_path_.clear();
    frames_ = &late_path_;
  } else {
    return false;
  }
  return true;
}

void TaskReader::OpenElimination(std::string_view element, const XmlAttributes& attributes) {
  using telemetry::EliminationKind;
  telemetry::Elimination elimination;
  if (element == "eliminate_lock") {
    const bool is_unlock = attributes.Text("class") == "unlock" ||
                           attributes.Text("class_id") == "unlock" ||
                           attributes.Text("lock") == "0";
    elimination.kind = is_unlock ? EliminationKind::kUnlock : EliminationKind::kLock;
    elimination.subject = log_.AddName(attributes.Text("kind"));
  } else if (element == "replace_string_concat") {
    elimination.kind = EliminationKind::kStringConcat;
  } else {
    elimination.kind =
        element == "eliminate_boxing" ? EliminationKind::kBoxing : EliminationKind::kAllocation;
    elimination.subject = symbols_.ClassName(attributes.Number("type"));
  }
  frames_ = &task_->eliminations.emplace_back(std::move(elimination)).frames;
}

void TaskReader::Open(std::string_view element, const XmlAttributes& attributes) {
  if (element == "task") return StartTask(attributes);
  if (!task_) return;
  if (element == "jvms") {
    if (frames_ != nullptr && frames_->size() < XmlScanner::kMaxDepth) {
      frames_->push_back(
          {symbols_.Method(attributes.Number("method")), BytecodeIndexOf(attributes)});
    }
    return;
  }
  // A frame's method may be defined just before it.
  if (element != "method" && element != "klass" && element != "type") frames_ = nullptr;
  if (OpenInliningElement(element, attributes)) return;
  if (element == "uncommon_trap") {
    ++task_->planted_traps;
  } else if (element == "phase") {
    open_phases_.push_back(task_->phases.size());
    task_->phases.push_back({.name = log_.AddName(attributes.Text("name")),
                             .depth = static_cast<uint32_t>(open_phases_.size() - 1),
                             .start = StampOf(attributes).value_or(task_->start)});
  } else if (element == "phase_done" && !open_phases_.empty()) {
    telemetry::Phase& phase = task_->phases[open_phases_.back()];
    if (const auto end = StampOf(attributes); end >= phase.start) {
      phase.duration_nanos = *end - phase.start;
    }
    phase.nodes = attributes.Number("nodes");
  } else if (element == "eliminate_allocation" || element == "eliminate_boxing" ||
             element == "eliminate_lock" || element == "replace_string_concat") {
    OpenElimination(element, attributes);
  } else if (element == "failure") {
    task_->failure = log_.AddName(attributes.Text("reason"));
    retrying_ = true;
  } else if (element == "task_done") {
    task_->end = StampOf(attributes).value_or(task_->start);
    task_->succeeded = attributes.Text("success") == "1";
    task_->inlined_bytecodes = attributes.Number("inlined_bytes");
  }
}

void TaskReader::Close(std::string_view element) {
  if (!task_) return;
  if (element == "parse") {
    tree_.CloseBody();
  } else if (element == "phase") {
    if (!open_phases_.empty()) open_phases_.pop_back();
  } else if (element == "late_inline") {
    tree_.Resume(late_id_, late_path_);
  } else if (element == "task") {
    EndTask();
  }
}

}  // namespace qtrtrace::import
