#include "recorder/heap/handle_space.h"

#include <algorithm>
#include <stdexcept>
#include <utility>

namespace qtrtrace::agent {
namespace {

constexpr uint32_t kRunLength = 1024;

}  // namespace

HandleSpace::HandleSpace(SharedTables& tables, uint32_t size, std::function<void()> on_low)
    : tables_(tables),
      whole_{kFirstProbeHandle, kFirstProbeHandle + size},
      on_low_(std::move(on_low)),
      free_{whole_},
      free_count_(size),
      low_mark_(size / 8) {}

HandleSpace::Run HandleSpace::TakeRun(std::unique_lock<std::mutex>& lock, uint32_t taker) {
  recycled_.wait(lock, [this] { return !free_.empty() || !is_low_; });
  if (free_.empty()) throw std::length_error("more objects are alive than there are handles");
  Run& source = free_.front();
  const Run run = {source.first, std::min(source.limit, source.first + kRunLength)};
  source.first = run.limit;
  if (source.first == source.limit) free_.pop_front();
  free_count_ -= run.limit - run.first;
  auto& recent = recent_by_thread_[taker];
  recent = {run, recent[0]};
  if (free_count_ <= low_mark_ && !std::exchange(is_low_, true)) on_low_();
  return run;
}

Handle HandleSpace::TakeStale() {
  constexpr uint32_t kNoThread = 0;
  std::unique_lock lock(mutex_);
  if (stale_run_.first == stale_run_.limit) {
    stale_run_ = TakeRun(lock, kNoThread);
    tables_.SetStale(stale_run_.first, stale_run_.limit, true);
  }
  return stale_run_.first++;
}

void HandleSpace::MakeAllStale() {
  const std::lock_guard lock(mutex_);
  std::vector<Run> free(free_.begin(), free_.end());
  free.push_back({whole_.limit, whole_.limit});
  std::ranges::sort(free, {}, &Run::first);
  Handle next = whole_.first;
  for (const Run& run : free) tables_.SetStale(std::exchange(next, run.limit), run.first, true);
}

void HandleSpace::Take(ProbeState& thread) {
  std::unique_lock lock(mutex_);
  const Run run = TakeRun(lock, thread.owner_id);
  tables_.SetStale(run.first, run.limit, false);
  thread.next_handle = run.first;
  thread.handle_limit = run.limit;

  // Monitors of fresh objects start out as their creator's.
  constexpr int kShift = SharedTables::kMonitorShift;
  for (Handle i = run.first >> kShift; !has_recycled_ && i < run.limit >> kShift; ++i) {
    tables_.monitor_owners[i].store(thread.owner_id, std::memory_order_relaxed);
  }
}

void HandleSpace::ForgetThread(const ProbeState& thread) {
  const std::lock_guard lock(mutex_);
  recent_by_thread_.erase(thread.owner_id);
}

void HandleSpace::BeginRecycling() {
  const std::lock_guard lock(mutex_);
  unaccounted_.assign(free_.begin(), free_.end());
  for (const auto& [thread, recent] : recent_by_thread_) {
    unaccounted_.insert(unaccounted_.end(), recent.begin(), recent.end());
  }
}

void HandleSpace::GiveUpRecycling() {
  const std::lock_guard lock(mutex_);
  is_low_ = false;
  recycled_.notify_all();
}

void HandleSpace::EndRecycling(const std::vector<Handle>& in_heap) {
  std::vector<Run> taken = std::move(unaccounted_);
  for (const Handle handle : in_heap) taken.push_back({handle, handle + 1});
  taken.push_back({whole_.limit, whole_.limit});
  std::ranges::sort(taken, {}, &Run::first);

  const std::lock_guard lock(mutex_);
  Handle next = whole_.first;
  for (const Run& run : taken) {
    if (run.first > next) {
      free_.push_back({next, run.first});
      free_count_ += run.first - next;
    }
    next = std::max(next, run.limit);
  }
  low_mark_ = free_count_ / 8;
  is_low_ = false;
  has_recycled_ = true;
  recycled_.notify_all();
}

}  // namespace qtrtrace::agent
