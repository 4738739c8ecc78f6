#include "replay/analysis/spans/span_tally.h"

#include <algorithm>
#include <cstddef>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"

namespace qtrtrace {

// Finds, for each name, the span that holds a position and ends last.
class SpanTally::Lane {
 public:
  Lane(std::span<const Span> spans, const std::vector<uint32_t>& members) {
    absl::flat_hash_map<uint32_t, size_t> latest;  // By name.
    for (const uint32_t member : members) {
      const Span& span = spans[member];
      const auto [entry, is_new] = latest.try_emplace(span.name, pieces_.size());
      if (!is_new) {
        Piece& earlier = pieces_[entry->second];
        if (span.end <= earlier.cover.end) continue;
        earlier.until = std::min(earlier.until, span.begin);
        entry->second = pieces_.size();
      }
      pieces_.push_back({span.begin, span.end, {span.name, span.end}});
    }
    for (size_t i = 0; i < pieces_.size(); ++i) {
      size_t count = i;
      while (count != 0 && pieces_[count - 1].until <= pieces_[i].until) {
        count = pieces_[count - 1].longer;
      }
      pieces_[i].longer = count;
    }
  }

  template <typename Visit>
  void ForCovers(uint64_t position, Visit visit) {
    // Most objects are born near the one that died before them.
    if ((begun_ != 0 && position < pieces_[begun_ - 1].from) ||
        (begun_ != pieces_.size() && pieces_[begun_].from <= position)) {
      begun_ = std::ranges::upper_bound(pieces_, position, {}, &Piece::from) - pieces_.begin();
    }
    for (size_t count = begun_; count != 0;) {
      const Piece& piece = pieces_[count - 1];
      if (position < piece.until) visit(piece.cover);
      count = position < piece.until ? count - 1 : piece.longer;
    }
  }

 private:
  // The pieces of one name do not overlap.
  struct Piece {
    uint64_t from;
    uint64_t until;
    Cover cover;
    size_t longer = 0;  // One past the nearest earlier piece that lasts longer.
  };

  std::vector<Piece> pieces_;  // By `from`.
  size_t begun_ = 0;           // How many begin at or before the position last asked for.
};

SpanTally::SpanTally(const CommandContext& context, std::span<const Span> spans, Grouping& grouping)
    : context_(context), grouping_(grouping), lanes_(spans, context.definitions().threads.size()) {}

SpanTally::~SpanTally() = default;

absl::Status SpanTally::OnDeaths(std::span<const Death> deaths) {
  const Window& window = context_.filter.window();
  for (const Death& death : deaths) {
    const Object& object = death.object;
    if (!IsAllocationOf(context_, object)) continue;
    covers_.clear();
    lanes_.ForThread(object.thread, [&](Lane& lane) {
      // A name may have spans of both kinds.
      const auto of_other_lane = static_cast<ptrdiff_t>(covers_.size());
      lane.ForCovers(object.birth.event, [&](const Cover& cover) {
        const auto last = covers_.begin() + of_other_lane;
        const auto same = std::ranges::find(covers_.begin(), last, cover.name, &Cover::name);
        if (same == last) return covers_.push_back(cover);
        same->end = std::max(same->end, cover.end);
      });
    });
    if (covers_.empty()) continue;
    const bool survives = death.lasts || window.EndOf(death).fate == Fate::kOutlived;
    const uint32_t group = grouping_.Of(object);
    for (const Cover& cover : covers_) {
      const uint32_t number = numbers_.Number(group, cover.name);
      if (number == rows_.size()) rows_.push_back({cover.name, group});
      rows_[number].born.Add(object.size);
      if (survives || death.at.event >= cover.end) rows_[number].kept.Add(object.size);
    }
  }
  return absl::OkStatus();
}

std::vector<SpanTally::Row> SpanTally::Finish() {
  std::ranges::sort(rows_, [](const Row& a, const Row& b) {
    return std::tie(a.name, b.born.bytes, a.group) < std::tie(b.name, a.born.bytes, b.group);
  });
  return std::move(rows_);
}

}  // namespace qtrtrace
