#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "qtrtrace/command.h"
#include "qtrtrace/span_list.h"
#include "replay/analysis/common/amounts.h"
#include "replay/analysis/common/grouping.h"
#include "replay/analysis/common/pair_numbering.h"
#include "replay/analysis/spans/lanes.h"

namespace qtrtrace {

// Adds up the objects born in the spans of each name, by group. An object that lies in several
// spans of one name counts once, and is kept if it outlives them all, or the window.
class SpanTally final : public ReplayObserver {
 public:
  struct Row {
    uint32_t name = 0;
    uint32_t group = 0;
    Amount born;
    Amount kept;
  };

  // The spans are in the order of their beginnings. Their names may be any small numbers.
  SpanTally(const CommandContext& context, std::span<const Span> spans, Grouping& grouping);
  ~SpanTally() override;

  absl::Status OnDeaths(std::span<const Death> deaths) override;

  // After the replay: the rows that have objects, by name and then by falling bytes.
  std::vector<Row> Finish();

 private:
  class Lane;
  struct Cover {
    uint32_t name;
    uint64_t end;
  };

  const CommandContext& context_;
  Grouping& grouping_;
  Lanes<Lane> lanes_;
  std::vector<Cover> covers_;  // Of one object.
  PairNumbering<uint32_t> numbers_;
  std::vector<Row> rows_;
};

}  // namespace qtrtrace
