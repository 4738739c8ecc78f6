#include "recorder/log/block_pool.h"

#include <algorithm>

namespace qtrtrace::agent {
namespace {

constexpr uint32_t kLargeWords = 16 * 1024;
constexpr uint32_t kSmallWords = 256;
// A longer queue would only fall out of the cache.
constexpr uint64_t kMaxQueuedWords = 16 * 1024 * 1024;

}  // namespace

BlockPool::BlockPool(uint64_t budget_bytes)
    : filling_budget_(budget_bytes / sizeof(uint32_t) / 2),
      queued_budget_(std::min(filling_budget_, kMaxQueuedWords)) {}

Block BlockPool::Take(bool may_wait) {
  std::unique_lock lock(mutex_);
  if (may_wait && queued_ > queued_budget_) {
    ++waiting_;
    returned_.wait(lock, [this] { return queued_ <= queued_budget_; });
    --waiting_;
  }
  const uint32_t size = filling_ < filling_budget_ / 2 ? kLargeWords : kSmallWords;
  filling_ += size;
  if (size == kSmallWords || spare_.empty()) {
    return {std::make_unique_for_overwrite<uint32_t[]>(size), size};
  }
  Block block = std::move(spare_.back());
  spare_.pop_back();
  return block;
}

void BlockPool::Retire(const Block& block) {
  const std::lock_guard lock(mutex_);
  filling_ -= block.size;
  queued_ += block.size;
  retired_words_ += block.size;
}

void BlockPool::Return(std::span<Block> written) {
  const std::lock_guard lock(mutex_);
  for (Block& block : written) {
    queued_ -= block.size;
    if (block.size == kLargeWords) spare_.push_back(std::move(block));
  }
  returned_.notify_all();
}

}  // namespace qtrtrace::agent
