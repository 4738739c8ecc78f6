#include "libtrace/read_ahead.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <new>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "qtrtrace/status_macros.h"

namespace qtrtrace {
namespace {

// More would only add buffers: a consumer rarely keeps up with three.
size_t ProducerCount() {
  static const size_t kCount = std::clamp(std::thread::hardware_concurrency(), 2U, 4U) - 1;
  return kCount;
}

class Pipeline {
 public:
  Pipeline(size_t count, absl::FunctionRef<absl::Status(size_t)> produce)
      : count_(count), produce_(produce), results_(ReadAheadDepth()) {
    for (size_t i = 0; i < ProducerCount() && i + 1 < count; ++i) {
      producers_.emplace_back([this] {
        std::unique_lock lock(mutex_);
        while (started_ < count_) ProduceOrWait(lock);
      });
    }
  }

  ~Pipeline() {
    {
      const std::scoped_lock lock(mutex_);
      count_ = 0;
    }
    changed_.notify_all();
    for (std::thread& producer : producers_) producer.join();
  }

  // Frees the buffers of earlier items, and helps to produce until this one is ready.
  absl::Status Await(size_t item) {
    std::unique_lock lock(mutex_);
    consumed_ = item;
    changed_.notify_all();
    std::optional<absl::Status>& result = results_[item % results_.size()];
    while (!result) ProduceOrWait(lock);
    absl::Status status = *std::move(result);
    result.reset();
    return status;
  }

 private:
  void ProduceOrWait(std::unique_lock<std::mutex>& lock) {
    if (started_ >= std::min(count_, consumed_ + results_.size())) {
      changed_.wait(lock);
      return;
    }
    const size_t item = started_++;
    lock.unlock();
    absl::Status status;
    try {
      status = produce_(item);
    } catch (const std::bad_alloc&) {
      status = absl::ResourceExhaustedError("out of memory");
    }
    lock.lock();
    results_[item % results_.size()] = std::move(status);
    changed_.notify_all();
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  size_t count_;
  size_t started_ = 0;
  size_t consumed_ = 0;
  absl::FunctionRef<absl::Status(size_t)> produce_;
  std::vector<std::optional<absl::Status>> results_;
  std::vector<std::thread> producers_;
};

}  // namespace

size_t ReadAheadDepth() { return ProducerCount() + 2; }

absl::Status ReadAhead(size_t count, absl::FunctionRef<absl::Status(size_t)> produce,
                       absl::FunctionRef<absl::Status(size_t)> consume) {
  Pipeline pipeline(count, produce);
  for (size_t item = 0; item < count; ++item) {
    QTR_RETURN_IF_ERROR(pipeline.Await(item));
    QTR_RETURN_IF_ERROR(consume(item));
  }
  return absl::OkStatus();
}

}  // namespace qtrtrace
