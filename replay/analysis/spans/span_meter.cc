#include "replay/analysis/spans/span_meter.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "replay/analysis/spans/live_since.h"

namespace qtrtrace {

// Follows the births and deaths that one lane's spans cover, in order of time.
class SpanMeter::Lane {
 public:
  Lane(std::span<const Span> spans, std::vector<uint32_t> members)
      : spans_(spans),
        members_(std::move(members)),
        by_end_(members_.size()),
        live_(members_.size()) {
    std::iota(by_end_.begin(), by_end_.end(), 0);
    std::ranges::sort(by_end_, {}, [&](uint32_t member) { return At(member).end; });
  }

  // Begins and ends the spans that do so up to and including `position`.
  void Advance(uint64_t position, std::span<SpanFigures> figures) {
    if (position < next_boundary_) return;
    for (; begun_ < members_.size() && At(begun_).begin <= position; ++begun_) {
      figures[members_[begun_]].born = born_;
    }
    for (; ended_ < members_.size() && At(by_end_[ended_]).end <= position; ++ended_) {
      const LiveChange live = live_.Of(by_end_[ended_]);
      SpanFigures& ending = figures[members_[by_end_[ended_]]];
      ending = {{born_.objects - ending.born.objects, born_.bytes - ending.born.bytes},
                {static_cast<uint64_t>(live.objects), static_cast<uint64_t>(live.bytes)},
                static_cast<uint64_t>(live.peak_bytes)};
    }
    while (oldest_open_ < begun_ && At(oldest_open_).end <= position) ++oldest_open_;
    next_boundary_ = std::min(begun_ < members_.size() ? At(begun_).begin : UINT64_MAX,
                              ended_ < members_.size() ? At(by_end_[ended_]).end : UINT64_MAX);
  }

  void AddBirth(const Life& life) {
    if (oldest_open_ == begun_) return;
    born_.Add(life.size);
    live_.Add(begun_, LiveChange::OfBirth(life.size));
  }

  void AddDeath(const Life& life) {
    if (oldest_open_ == begun_ || life.birth < At(oldest_open_).begin) return;
    size_t older = begun_;
    if (life.birth < At(begun_ - 1).begin) {
      const auto begin_of = [&](uint32_t span) { return spans_[span].begin; };
      older = std::ranges::upper_bound(members_, life.birth, {}, begin_of) - members_.begin();
    }
    live_.Add(older, LiveChange::OfDeath(life.size));
  }

 private:
  const Span& At(size_t member) const { return spans_[members_[member]]; }

  std::span<const Span> spans_;
  std::vector<uint32_t> members_;  // Indices into `spans_`.
  std::vector<uint32_t> by_end_;   // Indices into `members_`.
  size_t begun_ = 0;
  size_t ended_ = 0;
  size_t oldest_open_ = 0;  // `begun_` if none is open.
  uint64_t next_boundary_ = 0;
  Amount born_;
  LiveSince live_;
};

SpanMeter::SpanMeter(const CommandContext& context, std::span<const Span> spans)
    : context_(context),
      lanes_(spans, context.definitions().threads.size()),
      figures_(spans.size()) {}

SpanMeter::~SpanMeter() = default;

bool SpanMeter::Counts(const Object& object) const {
  return lanes_.Covers(object.thread) && IsAllocationOf(context_, object);
}

absl::Status SpanMeter::OnBirths(std::span<const Object> births) {
  for (const Object& object : births) {
    if (!Counts(object)) continue;
    order_.AddBirth(object.birth.event,
                    {object.birth.event, static_cast<int64_t>(object.size), object.thread});
  }
  return absl::OkStatus();
}

absl::Status SpanMeter::OnDeaths(std::span<const Death> deaths) {
  for (const Death& death : deaths) {
    const Object& object = death.object;
    if (death.lasts || !Counts(object)) continue;
    order_.AddDeath(death.at.event,
                    {object.birth.event, static_cast<int64_t>(object.size), object.thread});
  }
  return absl::OkStatus();
}

absl::Status SpanMeter::OnWatermark(const Moment& /*moment*/) {
  const auto tell_lanes = [this](auto add) {
    return [this, add](uint64_t position, const Life& life) {
      lanes_.ForThread(life.thread, [&](Lane& lane) {
        lane.Advance(position, figures_);
        add(lane, life);
      });
    };
  };
  order_.Drain(tell_lanes([](Lane& lane, const Life& life) { lane.AddBirth(life); }),
               tell_lanes([](Lane& lane, const Life& life) { lane.AddDeath(life); }));
  return absl::OkStatus();
}

std::vector<SpanFigures> SpanMeter::Finish() {
  for (Lane& lane : lanes_.all()) lane.Advance(UINT64_MAX, figures_);
  return std::move(figures_);
}

}  // namespace qtrtrace
