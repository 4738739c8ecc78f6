#include "recorder/agent/output.h"

#include <algorithm>

#include "recorder/agent/background_thread.h"
#include "recorder/agent/column_builder.h"

namespace qtrtrace::agent {

Output::Output(std::unique_ptr<TraceWriter> writer, uint64_t max_bytes, BlockPool& pool,
               OnStop on_stop)
    : writer_(std::move(writer)), max_bytes_(max_bytes), pool_(pool), on_stop_(std::move(on_stop)) {
  constexpr unsigned kMaxEncoders = 8;
  const unsigned encoders = std::clamp(std::thread::hardware_concurrency(), 1U, kMaxEncoders);
  for (unsigned i = 0; i < encoders; ++i) StartBackgroundThread("qtr-encoder", [this] { Work(); });
}

void Output::Add(Batch batch) {
  const std::lock_guard lock(mutex_);
  queue_.push_back(std::move(batch));
  added_.notify_one();
}

void Output::Finish() {
  std::unique_lock lock(mutex_);
  written_.wait(lock, [this] { return queue_.empty() && written_count_ == taken_count_; });
  if (stopped_.exchange(true)) return;
  if (const absl::Status status = writer_->Finish(); !status.ok()) on_stop_(status);
}

void Output::Stop(const absl::Status& reason) {
  if (!stopped_.exchange(true)) on_stop_(reason);
}

void Output::Work() {
  ColumnBuilder columns;
  EventEncoder encoder;
  const auto attempt = [this](const auto& step) {
    try {
      if (!stopped_) step();
    } catch (const std::exception& error) {
      Stop(absl::InternalError(error.what()));
    }
  };
  std::unique_lock lock(mutex_);
  while (true) {
    added_.wait(lock, [this] { return !queue_.empty(); });
    Batch batch = std::move(queue_.front());
    queue_.pop_front();
    const uint64_t turn = taken_count_++;
    lock.unlock();

    absl::StatusOr<EncodedChunk> events = EncodedChunk();
    if (!batch.segments.empty()) {
      attempt([&] { events = encoder.Encode(columns.Build(batch.segments)); });
    }
    lock.lock();
    written_.wait(lock, [&] { return written_count_ == turn; });
    lock.unlock();
    attempt([&] {
      if (const absl::Status status = Write(batch, events); !status.ok()) Stop(status);
    });
    pool_.Return(batch.finished_blocks);

    lock.lock();
    ++written_count_;
    written_.notify_all();
  }
}

absl::Status Output::Write(const Batch& batch, const absl::StatusOr<EncodedChunk>& events) {
  absl::Status status = events.status();
  if (status.ok() && batch.definitions) status = writer_->Write(*batch.definitions);
  for (const SnapshotPart& part : batch.snapshot) {
    if (status.ok()) status = writer_->Write(part);
  }
  if (!status.ok() || events->bytes.empty()) return status;
  if (writer_->bytes_written() + events->bytes.size() > max_bytes_) {
    return absl::OutOfRangeError("the trace has reached its maximum size");
  }
  return writer_->Write(*events);
}

}  // namespace qtrtrace::agent
