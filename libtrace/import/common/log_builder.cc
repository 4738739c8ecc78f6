#include "libtrace/import/common/log_builder.h"

#include <utility>

#include "libtrace/support/java_names.h"

namespace qtrtrace::import {

LogBuilder::LogBuilder(telemetry::Format format, LogSink sink) : sink_(std::move(sink)) {
  added_.source.format = format;
  AddName("");
}

telemetry::Name LogBuilder::AddName(std::string_view text) {
  text = text.substr(0, kMaxNameBytes);
  const auto [entry, is_new] =
      names_.try_emplace(absl::string_view(text.data(), text.size()), names_.size());
  if (is_new) added_.names.push_back(CleanUtf8(text));
  return entry->second;
}

uint32_t LogBuilder::AddMethod(telemetry::MethodName method) {
  const auto [entry, is_new] =
      methods_.try_emplace({method.class_name, method.name, method.descriptor}, methods_.size());
  if (is_new) added_.methods.push_back(method);
  return entry->second;
}

uint32_t LogBuilder::AddThread(telemetry::SampledThread thread) {
  const auto [entry, is_new] =
      threads_.try_emplace({thread.name, thread.java_id, thread.os_id}, threads_.size());
  if (is_new) added_.threads.push_back(thread);
  return entry->second;
}

uint32_t LogBuilder::AddFrame(telemetry::StackFrame frame) {
  const auto [entry, is_new] =
      frames_.try_emplace({frame.method, frame.line, frame.kind}, frames_.size());
  if (is_new) added_.frames.push_back(frame);
  return entry->second;
}

uint32_t LogBuilder::AddStack(size_t first_frame, bool truncated) {
  added_.stacks.push_back(
      {static_cast<uint32_t>(added_.stack_frames.size() - first_frame), truncated});
  return stack_count_++;
}

absl::Status LogBuilder::Finish() {
  Flush();
  if (transit_.valid()) status_.Update(transit_.get());
  return status_;
}

void LogBuilder::Flush() {
  if (transit_.valid()) status_.Update(transit_.get());
  std::swap(added_, in_transit_);
  if (status_.ok()) {
    transit_ = worker_.Start(
        [this, first = std::exchange(first_, false)] { return sink_(in_transit_, first); });
  }
  added_.source = in_transit_.source;
  added_.names.clear();
  added_.methods.clear();
  added_.collections.clear();
  added_.threads.clear();
  added_.stacks.clear();
  added_.frames.clear();
  added_.stack_frames.clear();
  added_.samples.clear();
  added_.tasks.clear();
  added_.code_events.clear();
}

}  // namespace qtrtrace::import
