#include "qtrtrace/trace_builder.h"

#include <algorithm>
#include <utility>

#include "absl/strings/str_cat.h"
#include "qtrtrace/status_macros.h"

namespace qtrtrace {
namespace {

template <typename T>
uint32_t Append(T definition, std::vector<T>& pending, uint32_t& count) {
  pending.push_back(std::move(definition));
  return count++;
}

}  // namespace

absl::StatusOr<std::unique_ptr<TraceBuilder>> TraceBuilder::Create(
    const std::filesystem::path& path, RunInfo run, Options options) {
  QTR_ASSIGN_OR_RETURN(auto writer, TraceWriter::Create(path, {.overwrite = options.overwrite}));
  return std::unique_ptr<TraceBuilder>(new TraceBuilder(
      std::move(writer), std::move(run), std::min(options.chunk_events, kMaxChunkEvents)));
}

TraceBuilder::TraceBuilder(std::unique_ptr<TraceWriter> writer, RunInfo run, uint32_t chunk_events)
    : writer_(std::move(writer)),
      chunk_events_(chunk_events),
      has_stacks_(run.has_stacks),
      pending_{.run = std::move(run)} {}

uint32_t TraceBuilder::Define(Type type) {
  return Append(std::move(type), pending_.types, defined_.types);
}
uint32_t TraceBuilder::Define(Method method) {
  return Append(std::move(method), pending_.methods, defined_.methods);
}
uint32_t TraceBuilder::Define(Site site) { return Append(site, pending_.sites, defined_.sites); }
uint32_t TraceBuilder::Define(Thread thread) {
  return Append(std::move(thread), pending_.threads, defined_.threads);
}
uint32_t TraceBuilder::Define(Pause pause) {
  return Append(std::move(pause), pending_.pauses, defined_.pauses);
}
uint32_t TraceBuilder::Define(CallSite call_site) {
  return Append(call_site, pending_.call_sites, defined_.call_sites);
}
uint32_t TraceBuilder::Define(Incident incident) {
  return Append(std::move(incident), pending_.incidents, defined_.incidents);
}
uint32_t TraceBuilder::Define(Label label) {
  return Append(std::move(label), pending_.labels, defined_.labels);
}
void TraceBuilder::Define(Statics statics) { pending_.statics.push_back(std::move(statics)); }
void TraceBuilder::Define(Gap gap) { pending_.gaps.push_back(std::move(gap)); }

void TraceBuilder::SetStack(std::span<const uint32_t> call_sites) {
  if (!has_stacks_ || std::ranges::any_of(call_sites, [this](uint32_t each) {
        return each >= defined_.call_sites;
      })) {
    return status_.Update(absl::InvalidArgumentError(
        "a stack needs RunInfo::has_stacks, and call sites that are defined"));
  }
  std::vector<uint32_t>& stack = stacks_[thread_];
  const auto [first_gone, first_new] = std::ranges::mismatch(stack, call_sites);
  if (first_gone != stack.end()) AddStep(StackStep::kPop, stack.end() - first_gone);
  for (const uint32_t call_site : std::span(first_new, call_sites.end()))
    AddStep(StackStep::kPush, call_site);
  stack.assign(call_sites.begin(), call_sites.end());
}

void TraceBuilder::AddStep(StackStep::Action action, uint32_t value) {
  if (std::exchange(stepping_thread_, thread_) != thread_) {
    events_.stack_steps.emplace_back(StackStep::kThread, thread_);
  }
  events_.stack_steps.emplace_back(action, value);
}

void TraceBuilder::CountBirth() {
  std::vector<StackStep>& steps = events_.stack_steps;
  if (steps.empty() || stepping_thread_ != thread_ ||
      steps.back().births() == StackStep::kMaxBirths) {
    AddStep(StackStep::kPop, 0);
  }
  steps.back() = {steps.back().action(), steps.back().value(), steps.back().births() + 1};
}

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

void TraceBuilder::Write(uint32_t snapshot, std::span<const FrameRoot> roots) {
  if (Flush().ok()) status_ = writer_->Write(snapshot, roots);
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
  if (status_.ok() && !pending_.empty()) status_ = writer_->Write(pending_);
  if (status_.ok() &&
      !(events_.ops.empty() && events_.times.empty() && events_.stack_steps.empty())) {
    status_ = writer_->Write(events_.columns());
  }
  pending_ = {};
  stepping_thread_ = 0;
  events_.first_event = position();
  events_.Clear();
  return status_;
}

absl::Status TraceBuilder::Finish() {
  if (Flush().ok()) status_ = writer_->Finish();
  return status_;
}

}  // namespace qtrtrace
