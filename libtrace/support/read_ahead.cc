#include "libtrace/support/read_ahead.h"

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
  Pipeline(size_t count, absl::FunctionRef<absl::Status(size_t)> produce,
           absl::FunctionRef<void(size_t)> refine)
      : count_(count), produce_(produce), refine_(refine), results_(ReadAheadDepth()) {
    for (size_t i = 0; i < ProducerCount() && i + 1 < count; ++i) {
      producers_.emplace_back([this] {
        std::unique_lock lock(mutex_);
        while (refined_ < count_) WorkOrWait(lock);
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

  // Frees the buffers of earlier items, and helps until this one is ready.
  absl::Status Await(size_t item) {
    std::unique_lock lock(mutex_);
    consumed_ = item;
    changed_.notify_all();
    while (refined_ <= item) WorkOrWait(lock);
    return *std::exchange(results_[item % results_.size()], std::nullopt);
  }

 private:
  // Refining comes first, since no two threads can share it.
  void WorkOrWait(std::unique_lock<std::mutex>& lock) {
    if (std::optional<absl::Status>& next = results_[refined_ % results_.size()];
        !is_refining_ && refined_ < std::min(started_, count_) && next) {
      is_refining_ = true;
      if (next->ok())
        next = Unlocked(lock, [this, item = refined_] {
          refine_(item);
          return absl::OkStatus();
        });
      is_refining_ = false;
      ++refined_;
      if (!next->ok()) count_ = refined_;
    } else if (started_ < std::min(count_, consumed_ + results_.size())) {
      const size_t item = started_++;
      results_[item % results_.size()] = Unlocked(lock, [&] { return produce_(item); });
    } else {
      return changed_.wait(lock);
    }
    changed_.notify_all();
  }

  static absl::Status Unlocked(std::unique_lock<std::mutex>& lock,
                               absl::FunctionRef<absl::Status()> work) {
    absl::Status status;
    lock.unlock();
    try {
      status = work();
    } catch (const std::bad_alloc&) {
      status = absl::ResourceExhaustedError("out of memory");
    }
    lock.lock();
    return status;
  }

  std::mutex mutex_;
  std::condition_variable changed_;
  size_t count_;
  size_t started_ = 0;
  size_t refined_ = 0;
  size_t consumed_ = 0;
  bool is_refining_ = false;
  absl::FunctionRef<absl::Status(size_t)> produce_;
  absl::FunctionRef<void(size_t)> refine_;
  std::vector<std::optional<absl::Status>> results_;
  std::vector<std::thread> producers_;
};

}  // namespace

size_t ReadAheadDepth() { return ProducerCount() + 2; }

absl::Status ReadAhead(size_t count, absl::FunctionRef<absl::Status(size_t)> produce,
                       absl::FunctionRef<void(size_t)> refine,
                       absl::FunctionRef<absl::Status(size_t)> consume) {
  Pipeline pipeline(count, produce, refine);
  for (size_t item = 0; item < count; ++item) {
    QTR_RETURN_IF_ERROR(pipeline.Await(item));
    QTR_RETURN_IF_ERROR(consume(item));
  }
  return absl::OkStatus();
}

}  // namespace qtrtrace
