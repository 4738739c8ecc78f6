#include "python/native/job.h"

#include <exception>
#include <utility>

namespace qtrtrace::python {
namespace {

constexpr size_t kMaxWaitingBatches = 4;

}  // namespace

Job::Job(Work work) : thread_([this, work = std::move(work)] { Run(work); }) {}

Job::~Job() {
  Cancel();
  thread_.join();
}

void Job::Run(const Work& work) {
  const Progress progress = [this](std::string_view stage, double fraction) {
    const std::scoped_lock lock(mutex_);
    pending_.stage = stage;
    pending_.fraction = fraction;
    return !cancelled_;
  };
  absl::StatusOr<bool> result;
  try {
    result = work(*this, progress);
  } catch (const std::exception& error) {  // Such as bad_alloc, which must not end a notebook.
    result = absl::InternalError(error.what());
  }
  const std::scoped_lock lock(mutex_);
  result_ = std::move(result);
  changed_.notify_all();
}

Job::Update Job::Poll(std::chrono::milliseconds timeout) {
  std::unique_lock lock(mutex_);
  changed_.wait_for(lock, timeout, [this] { return !batches_.empty() || result_.has_value(); });
  Update update = std::exchange(pending_, {.stage = pending_.stage, .fraction = pending_.fraction});
  if (batches_.empty()) {
    update.result = result_;
  } else {
    update.batch = std::move(batches_.front());
    batches_.pop_front();
    changed_.notify_all();
  }
  return update;
}

void Job::Cancel() {
  const std::scoped_lock lock(mutex_);
  cancelled_ = true;
  changed_.notify_all();
}

absl::Status Job::Begin(const TableSchema& schema) {
  const std::scoped_lock lock(mutex_);
  pending_.schema = schema;
  return absl::OkStatus();
}

absl::Status Job::Write(TableBatch batch) {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [this] { return batches_.size() < kMaxWaitingBatches || cancelled_; });
  if (cancelled_) return absl::CancelledError("cancelled");
  batches_.push_back(std::move(batch));
  changed_.notify_all();
  return absl::OkStatus();
}

void Job::Note(std::string_view note) {
  const std::scoped_lock lock(mutex_);
  pending_.notes.emplace_back(note);
}

}  // namespace qtrtrace::python
