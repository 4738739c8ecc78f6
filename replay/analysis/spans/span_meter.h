#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "qtrtrace/command.h"
#include "qtrtrace/life_order.h"
#include "qtrtrace/span_list.h"
#include "replay/analysis/common/amounts.h"
#include "replay/analysis/spans/lanes.h"

namespace qtrtrace {

// Of the objects born in a span, or in the spans within it.
struct SpanFigures {
  Amount born;
  Amount kept;              // Alive at its end.
  uint64_t peak_bytes = 0;  // The most that was alive at once before that.
};

// Measures each span, in logarithmic time an object however the spans nest or overlap.
class SpanMeter final : public ReplayObserver {
 public:
  // The spans are in the order of their beginnings, and outlive it.
  SpanMeter(const CommandContext& context, std::span<const Span> spans);
  ~SpanMeter() override;

  absl::Status OnBirths(std::span<const Object> births) override;
  absl::Status OnDeaths(std::span<const Death> deaths) override;
  absl::Status OnWatermark(const Moment& moment) override;

  // After the replay: an element for each span.
  std::vector<SpanFigures> Finish();

 private:
  class Lane;
  struct Life {
    uint64_t birth;
    int64_t size;
    uint32_t thread;
  };

  bool Counts(const Object& object) const;

  const CommandContext& context_;
  Lanes<Lane> lanes_;
  LifeOrder<Life> order_;
  std::vector<SpanFigures> figures_;
};

}  // namespace qtrtrace
