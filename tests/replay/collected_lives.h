#pragma once

#include <gtest/gtest.h>

#include <map>
#include <set>
#include <vector>

#include "qtrtrace/life_order.h"
#include "qtrtrace/replay.h"
#include "tests/support/scratch_trace.h"

namespace qtrtrace {

// Keeps all that a replay reports, and checks what ReplayObserver promises about its order.
struct CollectedLives : ReplayObserver {
  absl::Status OnBirths(std::span<const Object> births) override {
    for (const Object& object : births) {
      EXPECT_TRUE(indices.insert(object.index).second);
      order.AddBirth(object.birth.event, object.id);
    }
    return absl::OkStatus();
  }

  absl::Status OnDeaths(std::span<const Death> batch) override {
    for (const Death& death : batch) {
      EXPECT_EQ(indices.erase(death.object.index), 1);
      EXPECT_TRUE(deaths.emplace(death.object.id, death).second);
      order.AddDeath(death.at.event, death.object.id);
    }
    return absl::OkStatus();
  }

  absl::Status OnWatermark(const Moment& moment) override {
    const auto check = [&](uint64_t event, ObjectId /*id*/) {
      EXPECT_GE(event, earliest_next);
      EXPECT_LE(event, moment.event);
      earliest_next = event;
    };
    order.Drain(check, check);
    earliest_next = moment.event;
    return absl::OkStatus();
  }

  absl::Status OnHeap(HeapGraph& heap) override {
    heaps.push_back(std::move(heap));
    return absl::OkStatus();
  }

  std::map<ObjectId, Death> deaths;
  std::vector<HeapGraph> heaps;
  ReplayTotals totals;
  std::set<ObjectIndex> indices;
  LifeOrder<ObjectId> order;
  uint64_t earliest_next = 0;
};

inline CollectedLives CollectLives(const TraceReader& trace, const ReplayOptions& options = {}) {
  CollectedLives lives;
  lives.totals = Must(Replay(trace, lives, options));
  EXPECT_TRUE(lives.indices.empty());
  return lives;
}

}  // namespace qtrtrace
