#include "qtrtrace/trace_builder.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "qtrtrace/status_macros.h"

namespace qtrtrace {

absl::StatusOr<std::unique_ptr<TraceBuilder>> TraceBuilder::Create(
    const std::filesystem::path& path, RunInfo run, Options options) {
  QTR_ASSIGN_OR_RETURN(auto writer, TraceWriter::Create(path, {.overwrite = options.overwrite}));
  return std::unique_ptr<TraceBuilder>(new TraceBuilder(
      std::move(writer), std::move(run), std::min(options.chunk_events, kMaxChunkEvents)));
}

TraceBuilder::TraceBuilder(std::unique_ptr<TraceWriter> writer, RunInfo run, uint32_t chunk_events)
    : writer_(std::move(writer)), chunk_events_(chunk_events), pending_{.run = std::move(run)} {}

uint32_t TraceBuilder::Define(Type type) {
  pending_.types.push_back(std::move(type));
  return defined_.types++;
}

uint32_t TraceBuilder::Define(Method method) {
  pending_.methods.push_back(std::move(method));
  return defined_.methods++;
}

uint32_t TraceBuilder::Define(Site site) {
  pending_.sites.push_back(site);
  return defined_.sites++;
}

uint32_t TraceBuilder::Define(Thread thread) {
  pending_.threads.push_back(std::move(thread));
  return defined_.threads++;
}

uint32_t TraceBuilder::Define(Pause pause) {
  pending_.pauses.push_back(std::move(pause));
  return defined_.pauses++;
}

void TraceBuilder::Define(Statics statics) { pending_.statics.push_back(std::move(statics)); }
void TraceBuilder::Define(Gap gap) { pending_.gaps.push_back(std::move(gap)); }

void TraceBuilder::SetTime(uint64_t nanos) {
  events_.times.push_back({static_cast<uint32_t>(events_.size()), nanos});
}

Handle TraceBuilder::New(uint32_t site) {
  Add(EventKind::kBirth, site, {++last_handle_});
  return last_handle_;
}

Handle TraceBuilder::NewArray(uint32_t site, uint32_t length) {
  Add(EventKind::kSizedBirth, site, {++last_handle_}, {length});
  return last_handle_;
}

void TraceBuilder::Write(const SnapshotPart& part) {
  if (Flush().ok()) status_ = writer_->Write(part);
}

void TraceBuilder::Write(const EncodedChunk& chunk) {
  if (Flush().ok()) status_ = writer_->Write(chunk);
}

void TraceBuilder::RefuseOperand(EventKind kind, uint32_t operand) {
  status_.Update(absl::InvalidArgumentError(absl::StrCat("event ", position(), " of kind ",
                                                         static_cast<int>(kind), " names ", operand,
                                                         ", which is not defined")));
}

absl::Status TraceBuilder::Flush() {
  if (defined_.threads == 0 && !events_.ops.empty()) Define(Thread{.name = "main"});
  for (const ThreadRun& run : events_.runs) {
    if (run.thread < defined_.threads) continue;
    status_.Update(
        absl::InvalidArgumentError(absl::StrCat("thread ", run.thread, " is not defined")));
  }
  const bool has_definitions = pending_.run || !pending_.types.empty() ||
                               !pending_.statics.empty() || !pending_.methods.empty() ||
                               !pending_.sites.empty() || !pending_.threads.empty() ||
                               !pending_.pauses.empty() || !pending_.gaps.empty();
  if (status_.ok() && has_definitions) status_ = writer_->Write(pending_);
  if (status_.ok() && !(events_.ops.empty() && events_.times.empty())) {
    status_ = writer_->Write(events_.columns());
  }
  pending_ = {};
  events_.first_event = position();
  events_.Clear();
  return status_;
}

absl::Status TraceBuilder::Finish() {
  if (Flush().ok()) status_ = writer_->Finish();
  return status_;
}

}  // namespace qtrtrace
