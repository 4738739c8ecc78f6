#pragma once

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

namespace qtrtrace::agent {

// A thread's buffer.
struct Block {
  std::unique_ptr<uint32_t[]> words;
  uint32_t size = 0;
};

// Keeps the buffers within a budget: half for those being filled, which shrink when there are very
// many threads, and half for those waiting to be written. Thread-safe.
class BlockPool {
 public:
  explicit BlockPool(uint64_t budget_bytes);

  // Waits for the writer to catch up, unless the caller must not.
  Block Take(bool may_wait);
  // The block is full, and on its way to the writer.
  void Retire(const Block& block);
  void Return(std::span<Block> written);

  uint64_t retired_words() const { return retired_words_; }  // Ever.
  bool IsStarved() const { return waiting_ > 0; }

 private:
  const uint64_t filling_budget_;
  const uint64_t queued_budget_;
  std::atomic<uint64_t> retired_words_ = 0;
  std::atomic<int> waiting_ = 0;
  std::mutex mutex_;
  std::condition_variable returned_;
  uint64_t filling_ = 0;  // All in words.
  uint64_t queued_ = 0;
  std::vector<Block> spare_;
};

}  // namespace qtrtrace::agent
