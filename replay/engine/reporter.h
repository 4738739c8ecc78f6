#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "absl/status/status.h"
#include "qtrtrace/replay.h"
#include "replay/engine/graph/object_graph.h"

namespace qtrtrace {

// Gathers births and deaths into batches that stay in the cache, and hands them to the observers.
// After an observer fails, none is called again.
class Reporter {
 public:
  Reporter(std::span<ReplayObserver* const> observers, ObjectGraph& graph)
      : observers_(observers), graph_(graph) {}

  // Each returns a record to fill in before the next call.
  Object& NextBirth() {
    if (birth_count_ == kBatchSize) Flush();
    return births_[birth_count_++];
  }
  Death& NextDeath() {
    if (death_count_ == kBatchSize) Flush();
    return deaths_[death_count_++];
  }

  template <typename Call>
  void Tell(Call call) {
    for (ReplayObserver* observer : observers_) {
      if (status_.ok()) status_ = call(*observer);
    }
  }

  [[gnu::noinline]] void Flush() {
    if (birth_count_ != 0) {
      Tell([&](ReplayObserver& to) { return to.OnBirths({births_.data(), birth_count_}); });
    }
    if (death_count_ != 0) {
      Tell([&](ReplayObserver& to) { return to.OnDeaths({deaths_.data(), death_count_}); });
    }
    birth_count_ = death_count_ = 0;
    graph_.Recycle();
  }

  void Watermark(const Moment& moment) {
    Flush();
    Tell([&](ReplayObserver& to) { return to.OnWatermark(moment); });
  }

  const absl::Status& status() const { return status_; }

 private:
  static constexpr size_t kBatchSize = 256;

  std::span<ReplayObserver* const> observers_;
  ObjectGraph& graph_;
  std::vector<Object> births_ = std::vector<Object>(kBatchSize);
  std::vector<Death> deaths_ = std::vector<Death>(kBatchSize);
  size_t birth_count_ = 0;
  size_t death_count_ = 0;
  absl::Status status_;
};

}  // namespace qtrtrace
