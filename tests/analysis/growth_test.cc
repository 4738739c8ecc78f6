#include "replay/analysis/leaks/growth.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <random>
#include <vector>

namespace qtrtrace {
namespace {

constexpr int kSamplesPerWindow = 50;
constexpr int kSamplesInRun = kWindowsInRun * kSamplesPerWindow;

// `curve` gives megabytes from the share of the run that has passed.
std::optional<Growth> GrowthOf(const std::function<double(double)>& curve) {
  WindowLows lows;
  lows.fill(UINT64_MAX);
  for (size_t i = 0; i < lows.size() * kSamplesPerWindow; ++i) {
    const double t = static_cast<double>(i) / kSamplesInRun;
    uint64_t& low = lows[i / kSamplesPerWindow];
    low = std::min<uint64_t>(low, std::llround(1e6 * curve(t)));
  }
  return FindLastingGrowth(lows, /*min_bytes=*/50'000);
}

// A tooth is a whole number of samples long, so that they see each return to 0.
double Sawtooth(double t, double teeth) {
  const double length = std::round(kSamplesInRun / teeth);
  return std::fmod(std::round(t * kSamplesInRun), length) / length;
}
double Ramp(double t, double until) { return std::min(t / until, 1.0); }

TEST(GrowthTest, MeasuresASteadyLeak) {
  const std::optional<Growth> growth = GrowthOf([](double t) { return 10 * t; });
  ASSERT_TRUE(growth);
  EXPECT_EQ(growth->first_window, 0);
  EXPECT_NEAR(growth->bytes, 9e6, 0.2e6);
}

TEST(GrowthTest, FindsALeakThatStartsLate) {
  for (const double start : {0.1, 0.3, 0.5, 0.6}) {
    const auto growth = GrowthOf([&](double t) { return std::max(t - start, 0.0); });
    ASSERT_TRUE(growth) << start;
    EXPECT_NEAR(growth->first_window, start * kWindowsInRun, 1);
  }
}

TEST(GrowthTest, FindsALeakInBursts) {
  for (int bursts = 5; bursts < 100; ++bursts) {
    EXPECT_TRUE(GrowthOf([&](double t) { return std::ceil(t * bursts); })) << bursts;
  }
}

TEST(GrowthTest, FindsNearlyAllLeaksAtRandomTimes) {
  int found = 0;
  for (uint32_t seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    double level = 0;
    found += GrowthOf([&](double /*t*/) { return level += random() % 150 == 0 ? 1 : 0; }) ? 1 : 0;
  }
  EXPECT_GE(found, 190);
}

TEST(GrowthTest, FindsMostLeaksInBurstsOfRandomSize) {
  int found = 0;
  for (uint32_t seed = 0; seed < 200; ++seed) {
    std::mt19937 random(seed);
    double level = 0;
    const auto burst = [&] { return -std::log((random() % 1000 + 1) / 1000.0); };
    found +=
        GrowthOf([&](double /*t*/) { return level += random() % 150 == 0 ? burst() : 0; }) ? 1 : 0;
  }
  EXPECT_GE(found, 175);
}

TEST(GrowthTest, FindsALeakThatSharesItsSite) {
  EXPECT_TRUE(GrowthOf([](double t) { return 100 * Ramp(t, 0.2) + t; }));
  EXPECT_TRUE(GrowthOf([](double t) { return (t < 0.2 ? 100 : 0) + t; }));
  for (const double teeth : {20.0, 47.0, 1000.3}) {
    EXPECT_TRUE(GrowthOf([&](double t) { return Sawtooth(t, teeth) + 5 * t; })) << teeth;
  }
}

TEST(GrowthTest, FindsALeakThatIsReleasedAtShutdownOrSpeedsUp) {
  EXPECT_TRUE(GrowthOf([](double t) { return t < 0.93 ? t : 0; }));
  EXPECT_TRUE(GrowthOf([](double t) { return t * t; }));
}

TEST(GrowthTest, IgnoresWhatStopsGrowing) {
  for (const double full : {0.01, 0.1, 0.3, 0.5, 0.7, 0.85}) {
    EXPECT_FALSE(GrowthOf([&](double t) { return 100 * Ramp(t, full); })) << full;
    EXPECT_FALSE(GrowthOf([&](double t) { return 100 * Ramp(t, full) + t / 100; })) << full;
  }
}

TEST(GrowthTest, IgnoresACacheThatFillsEverMoreSlowly) {
  for (const double rate : {2.0, 3.0, 5.0, 10.0}) {
    EXPECT_FALSE(GrowthOf([&](double t) { return 100 * (1 - std::exp(-rate * t)); })) << rate;
  }
}

TEST(GrowthTest, IgnoresBatches) {
  for (double teeth = 1.9; teeth < 300; teeth *= 1.01) {
    EXPECT_FALSE(GrowthOf([&](double t) { return 50 * Sawtooth(t, teeth); })) << teeth;
    EXPECT_FALSE(GrowthOf([&](double t) { return 50 * (Ramp(t, 0.05) + Sawtooth(t, teeth)); }))
        << teeth;
  }
}

TEST(GrowthTest, IgnoresNoiseAroundALevel) {
  for (uint32_t seed = 0; seed < 500; ++seed) {
    std::mt19937 random(seed);
    EXPECT_FALSE(GrowthOf([&](double t) { return Ramp(t, 0.2) * (50 + random() % 50); })) << seed;
  }
}

TEST(GrowthTest, IgnoresAFinalPhaseAFewTablesAndATrickle) {
  EXPECT_FALSE(GrowthOf([](double t) { return 100 * std::max(t - 0.7, 0.0); }));
  EXPECT_FALSE(GrowthOf([](double t) { return Ramp(t, 0.1) + (t > 0.5) + (t > 0.88); }));
  EXPECT_FALSE(GrowthOf([](double t) { return t / 100; }));
}

// `size` gives a holder's megabytes, and `oldest` the time from which on it has them at the end.
// Times are shares of the judged stretch.
bool Leaks(const std::function<double(double)>& size, double oldest) {
  std::vector<Census> censuses;
  for (int i = 0; i <= 24; ++i) {
    censuses.push_back({i * 3.0, static_cast<uint64_t>(1e6 * size(i / 24.0))});
  }
  WindowLows kept;
  for (size_t window = 0; window < kept.size(); ++window) {
    const double t = static_cast<double>(window) / kJudgedWindows;
    kept[window] = std::llround(1e6 * size(1) * std::max(t - oldest, 0.0) / (1 - oldest));
  }
  return JudgeHolder(kept, censuses, /*min_bytes=*/50'000).has_value();
}

TEST(JudgeHolderTest, TellsALeakFromACacheWhoseObjectsAreAsYoung) {
  EXPECT_TRUE(Leaks([](double t) { return t; }, 0));
  EXPECT_FALSE(Leaks([](double /*t*/) { return 1; }, 0));
  for (const double full : {0.3, 0.5, 0.7, 0.85}) {
    EXPECT_FALSE(Leaks([&](double t) { return Ramp(t, full); }, 1 - full)) << full;
  }
}

TEST(JudgeHolderTest, TellsABacklogThatGrowsFromOneThatDrainsAndFromBatches) {
  EXPECT_TRUE(Leaks([](double t) { return t; }, 0.9));
  EXPECT_FALSE(Leaks([](double t) { return 2 - t; }, 0.3));
  EXPECT_FALSE(Leaks([](double t) { return t < 0.55 ? t : t - 0.55; }, 0.55));
}

TEST(JudgeHolderTest, FindsWhatSlowsDownOnlyBecauseItIsCopiedOnEachWrite) {
  for (const bool is_copied : {false, true}) {
    std::vector<Census> censuses;
    for (int time = 0; time <= 72; time += 3) {
      censuses.push_back({.time = 1.0 * time,
                          .bytes = static_cast<uint64_t>(1e5 * std::sqrt(time / 72.0)),
                          .table_birth = is_copied ? time : 0.0});
    }
    EXPECT_EQ(JudgeHolder({}, censuses, /*min_bytes=*/64'000).has_value(), is_copied);
  }
}

TEST(JudgeHolderTest, FindsABufferThatDoublesUnlessTheNextIsOverdue) {
  const auto leaks = [](double last_doubling) {
    std::vector<Census> censuses;
    for (int time = 0; time <= 72; time += 3) {
      Census& census = censuses.emplace_back(Census{static_cast<double>(time)});
      for (int halvings = 6; halvings >= 0 && last_doubling / (1 << halvings) <= time; --halvings) {
        census.bytes = census.buffer_bytes = 1'000'000 >> halvings;
        census.buffer_birth = last_doubling / (1 << halvings);
      }
    }
    return JudgeHolder({}, censuses, /*min_bytes=*/50'000).has_value();
  };
  for (const double last_doubling : {37, 50, 71})
    EXPECT_TRUE(leaks(last_doubling)) << last_doubling;
  for (const double last_doubling : {5, 20, 30})
    EXPECT_FALSE(leaks(last_doubling)) << last_doubling;
}

}  // namespace
}  // namespace qtrtrace
