#include "replay/analysis/lifetime/histogram.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <random>
#include <vector>

namespace qtrtrace {
namespace {

TEST(LogHistogramTest, AgreesWithSorting) {
  std::mt19937_64 random(1);
  for (int round = 0; round < 200; ++round) {
    LogHistogram histogram;
    std::vector<uint64_t> values(1 + random() % 500);
    std::vector<uint64_t> powers;
    for (uint64_t& value : values) {
      value = random();
      value >>= random() % 64;
      histogram.Add(value);
      powers.resize(std::max<size_t>(powers.size(), std::bit_width(value) + 1));
      ++powers[std::bit_width(value)];
    }
    ASSERT_EQ(histogram.PowersOfTwo(), powers);
    std::ranges::sort(values);
    for (const double share : {0.01, 0.5, 0.9, 0.99, 1.0}) {
      const auto rank = static_cast<size_t>(std::ceil(share * static_cast<double>(values.size())));
      const auto exact = static_cast<double>(values[rank - 1]);
      ASSERT_NEAR(static_cast<double>(*histogram.Quantile(share)), exact, exact / 16);
    }
  }
}

TEST(LogHistogramTest, IsExactForEqualValuesAndEmptyForNone) {
  LogHistogram histogram;
  EXPECT_EQ(histogram.Quantile(0.5), std::nullopt);
  histogram.Add(100'001);
  histogram.Add(100'001);
  EXPECT_EQ(histogram.Quantile(0.5), 100'001);
}

}  // namespace
}  // namespace qtrtrace
