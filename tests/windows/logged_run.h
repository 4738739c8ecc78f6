// The oracle: a random run that keeps a plain log of its events, lives and spans.
#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <random>
#include <string>
#include <vector>

#include "tests/support/scratch_trace.h"

namespace qtrtrace {

// Threads allocate, use and drop objects, call a method, and open nested spans named `job`.
class LoggedRun {
 public:
  static constexpr uint32_t kThreads = 3;

  struct Step {
    EventKind kind;
    uint32_t thread;
    int64_t bytes_before;
  };
  struct Life {
    Handle handle;
    int64_t size;
    uint32_t thread;
    int64_t birth;
    int64_t last_use;
    int64_t death = INT64_MAX;
  };
  struct Job {
    uint32_t thread;
    bool covers_all_threads;
    int64_t begin;
    int64_t end = INT64_MAX;  // The event that follows it.
  };

  // Every so many spans, one covers all threads.
  LoggedRun(uint64_t seed, uint32_t shared_period)
      : random_(seed), trace_({.detail = Detail::kUses}, {.chunk_events = 100}) {
    method_ = trace_->Define(Method{"App", "work"});
    for (const uint32_t size : {16, 48, 160}) {
      const Type type{.name = "T" + std::to_string(size), .base_size = size, .fields = {"f"}};
      sites_.emplace_back(trace_->Define(Site{trace_->Define(type)}), size);
    }
    for (uint32_t i = 0; i < kThreads; ++i) trace_->Define(Thread{"t" + std::to_string(i)});
    trace_->Define(Label{"job"});
    trace_->Define(Label{"job", /*covers_all_threads=*/true});
    while (steps.size() < 1500) Act(shared_period);
    steps.push_back({EventKind::kCount, 0, bytes_});
    reader_ = &trace_.Finish();
  }

  const TraceReader& trace() const { return *reader_; }
  int64_t end() const { return std::ssize(steps) - 1; }

  std::vector<Step> steps;  // And one for the end.
  std::vector<Life> lives;
  std::vector<Job> jobs;

 private:
  void Add(EventKind kind, uint32_t operand = 0, std::array<Handle, 2> objects = {}) {
    trace_->SetTime(1000 * steps.size());
    steps.push_back({kind, thread_, bytes_});
    trace_->Add(kind, operand, objects);
  }

  void Allocate() {
    const auto [site, size] = sites_[random_() % sites_.size()];
    const auto handle = static_cast<Handle>(lives.size() + 1);
    const int64_t now = std::ssize(steps);
    Add(EventKind::kBirth, site, {handle});
    bytes_ += size;
    lives.push_back({handle, size, thread_, now, now});
    Add(EventKind::kRoot, static_cast<uint32_t>(RootKind::kVm), {handle});
    if (random_() % 8 != 0) return droppable_.push_back(lives.size() - 1);
    // Stores are among those that stay, and so delay no death.
    if (!kept_.empty()) {
      Life& holder = lives[kept_[random_() % kept_.size()]];
      holder.last_use = std::ssize(steps);
      Add(EventKind::kFieldStore, 0, {holder.handle, handle});
    }
    kept_.push_back(lives.size() - 1);
  }

  void Act(uint32_t shared_period) {
    if (random_() % 4 == 0) trace_->SetThread(thread_ = random_() % kThreads);
    const int64_t now = std::ssize(steps);
    std::vector<size_t>& open = open_[thread_];
    const uint64_t choice = random_() % 100;
    if (choice < 36) {
      Allocate();
    } else if (choice < 76 && !droppable_.empty()) {
      const auto chosen =
          droppable_.begin() + static_cast<ptrdiff_t>(random_() % droppable_.size());
      Life& life = lives[*chosen];
      if (choice < 46) {
        life.last_use = now;
        return Add(EventKind::kUse, 0, {life.handle});
      }
      life.death = now;
      droppable_.erase(chosen);
      Add(EventKind::kUnroot, static_cast<uint32_t>(RootKind::kVm), {life.handle});
    } else if (choice < 84) {
      Add(EventKind::kEnter, method_);
      Add(EventKind::kExit, method_);
    } else if (choice < 86) {
      Add(EventKind::kCollection, trace_->Define(Pause{}));
    } else if (choice < 90) {
      open.push_back(jobs.size());
      jobs.push_back({thread_, random_() % shared_period == 0, now});
      Add(EventKind::kSpanBegin, jobs.back().covers_all_threads);
    } else if (!open.empty()) {
      jobs[open.back()].end = now + 1;
      Add(EventKind::kSpanEnd, jobs[open.back()].covers_all_threads);
      open.pop_back();
    }
  }

  std::mt19937_64 random_;
  ScratchTrace trace_;
  const TraceReader* reader_ = nullptr;
  uint32_t method_ = 0;
  std::vector<std::pair<uint32_t, int64_t>> sites_;  // With the size.
  uint32_t thread_ = 0;
  int64_t bytes_ = 0;
  std::vector<size_t> droppable_;
  std::vector<size_t> kept_;
  std::array<std::vector<size_t>, kThreads> open_;
};

}  // namespace qtrtrace
