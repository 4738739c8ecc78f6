#pragma once

#include <cstddef>
#include <optional>
#include <string_view>
#include <vector>

#include "libtrace/import/common/log_builder.h"
#include "libtrace/import/common/xml_scanner.h"
#include "libtrace/import/log_compilation/inline_tree.h"
#include "libtrace/import/log_compilation/symbols.h"

namespace qtrtrace::import {

// Reads `task` elements, and ignores everything outside them.
class TaskReader : public XmlHandler {
 public:
  explicit TaskReader(LogBuilder& log) : log_(log), symbols_(log) {}

  void Open(std::string_view element, const XmlAttributes& attributes) override;
  void Close(std::string_view element) override;

  bool in_task() const { return task_.has_value(); }
  // Adds the open task, if any, to the log as far as it goes.
  void EndTask();

 private:
  void StartTask(const XmlAttributes& attributes);
  bool OpenInliningElement(std::string_view element, const XmlAttributes& attributes);
  void OpenElimination(std::string_view element, const XmlAttributes& attributes);

  LogBuilder& log_;
  TaskSymbols symbols_;
  InlineTree tree_;
  std::optional<telemetry::CompileTask> task_;
  std::vector<size_t> open_phases_;
  bool retrying_ = false;
  // The `jvms` children of the open element go here, if anywhere.
  std::vector<telemetry::CodePosition>* frames_ = nullptr;
  telemetry::Count late_id_;
  std::vector<telemetry::CodePosition> late_path_;
};

}  // namespace qtrtrace::import
