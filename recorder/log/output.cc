#include "recorder/log/output.h"

#include <algorithm>

#include "libtrace/platform/thread.h"
#include "qtrtrace/status_macros.h"
#include "recorder/log/column_builder.h"

namespace qtrtrace::agent {

Output::Output(uint64_t max_bytes, bool has_stacks, BlockPool& pool, OnStop on_stop)
    : max_bytes_(max_bytes), pool_(pool), on_stop_(std::move(on_stop)) {
  constexpr unsigned kMaxEncoders = 8;
  const unsigned encoders = std::clamp(std::thread::hardware_concurrency(), 1U, kMaxEncoders);
  for (unsigned i = 0; i < encoders; ++i)
    StartBackgroundThread("qtr-encoder", [this, has_stacks] { Work(has_stacks); });
}

std::unique_lock<std::mutex> Output::AwaitIdle() {
  std::unique_lock lock(mutex_);
  written_.wait(lock, [this] { return queue_.empty() && written_count_ == taken_count_; });
  return lock;
}

void Output::Begin(std::unique_ptr<TraceWriter> writer) {
  const auto lock = AwaitIdle();
  writer_ = std::move(writer);
  writer_->LimitSize(max_bytes_);
  bytes_written_ = 0;
  earlier_words_ = words_written_.load();
  stopped_ = false;
}

void Output::Add(Batch batch) {
  const std::lock_guard lock(mutex_);
  queue_.push_back(std::move(batch));
  added_.notify_one();
}

bool Output::Finish() {
  const auto lock = AwaitIdle();
  if (stopped_.exchange(true)) return false;
  if (const absl::Status status = writer_->Finish(); !status.ok()) on_stop_(status);
  return true;
}

// For what is logged until the threads halt, and for the last snapshot.
uint64_t Output::EndingBytes() const {
  return std::min({max_bytes_ / 3, max_bytes_ / 16 + (1 << 20), uint64_t{32} << 20});
}

bool Output::IsNearlyFull() const {
  const auto words = static_cast<double>(words_written_);
  const auto bytes = static_cast<double>(bytes_written_);

  // Twice the rate so far, since a program's phases compress differently.
  const double bytes_a_word =
      std::min(2 * (bytes + 1) / (words - static_cast<double>(earlier_words_) + 1), 1.0);
  const double waiting = std::max(static_cast<double>(pool_.retired_words()) - words, 0.0);
  return bytes + waiting * bytes_a_word >= static_cast<double>(max_bytes_ - EndingBytes());
}

void Output::Stop(const absl::Status& reason) {
  if (!stopped_.exchange(true)) on_stop_(reason);
}

void Output::Work(bool has_stacks) {
  ColumnBuilder columns(has_stacks);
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
    for (const Block& block : batch.finished_blocks) words_written_ += block.size;
    pool_.Return(batch.finished_blocks);

    lock.lock();
    ++written_count_;
    written_.notify_all();
  }
}

// No death depends on its parts or on the names of its roots, so they give way to the roots, which
// are among the events.
absl::Status Output::WriteSnapshot(const Batch& batch, uint64_t event_bytes) {
  constexpr uint64_t kGapBytes = 1024;
  const uint64_t kept = event_bytes + kGapBytes + (batch.is_last ? 0 : EndingBytes());
  writer_->LimitSize(max_bytes_ - std::min(max_bytes_, kept));
  absl::Status status;
  if (!batch.frame_roots.empty()) status = writer_->Write(batch.snapshot_number, batch.frame_roots);
  for (const SnapshotPart& part : batch.snapshot) {
    if (status.ok()) status = writer_->Write(part);
  }
  writer_->LimitSize(max_bytes_);
  if (!absl::IsAborted(status)) return status;
  if (batch.snapshot.empty()) return absl::OkStatus();  // Its roots just have no names.
  return writer_->Write(Definitions{
      .gaps = {
          {"snapshot " + std::to_string(batch.snapshot_number),
           "some of the JVM's own heap, which only verify reads, exceeded the maximum size"}}});
}

absl::Status Output::Write(const Batch& batch, const absl::StatusOr<EncodedChunk>& events) {
  QTR_RETURN_IF_ERROR(events.status());
  if (batch.definitions) QTR_RETURN_IF_ERROR(writer_->Write(*batch.definitions));
  QTR_RETURN_IF_ERROR(WriteSnapshot(batch, events->bytes.size()));
  if (!events->bytes.empty()) QTR_RETURN_IF_ERROR(writer_->Write(*events));
  bytes_written_ = writer_->bytes_written();
  return absl::OkStatus();
}

}  // namespace qtrtrace::agent
