#pragma once

#include <chrono>
#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <optional>
#include <string>
#include <thread>
#include <vector>

#include "absl/status/statusor.h"
#include "qtrtrace/progress.h"
#include "qtrtrace/table.h"

namespace qtrtrace::python {

// Runs work that pushes a table on a thread of its own, so that Python can pull the batches. That
// thread never touches the interpreter, and runs only a few batches ahead.
class Job final : private TableSink {
 public:
  // Returns whether the answer is a pass, as RunCommand does.
  using Work = std::function<absl::StatusOr<bool>(TableSink&, const Progress&)>;

  // What has happened since the last one.
  struct Update {
    std::optional<TableSchema> schema;
    std::optional<TableBatch> batch;
    std::vector<std::string> notes;
    std::string stage;
    double fraction = 0;
    std::optional<absl::StatusOr<bool>> result;  // Comes after the last batch.
  };

  explicit Job(Work work);
  // Cancels the work and waits for it.
  ~Job() override;

  // Returns once there is a batch or a result, or the time is up.
  Update Poll(std::chrono::milliseconds timeout);
  void Cancel();

 private:
  void Run(const Work& work);

  absl::Status Begin(const TableSchema& schema) override;
  absl::Status Write(TableBatch batch) override;
  absl::Status End() override { return absl::OkStatus(); }
  void Note(std::string_view note) override;

  std::mutex mutex_;
  std::condition_variable changed_;
  Update pending_;
  std::deque<TableBatch> batches_;
  std::optional<absl::StatusOr<bool>> result_;
  bool cancelled_ = false;
  std::thread thread_;
};

}  // namespace qtrtrace::python
