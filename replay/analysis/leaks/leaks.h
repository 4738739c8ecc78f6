#pragma once

#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "qtrtrace/command.h"
#include "replay/analysis/leaks/leak_rows.h"
#include "replay/query/options.h"

namespace qtrtrace {

inline constexpr int64_t kDefaultMinGrowth = 64 << 10;

// Writes a row for each data structure that keeps growing, and notes which stretch it judged. The
// filter's time range chooses that stretch. One replay finds the holders of the stretch's last heap
// (holders.h), a second measures them earlier (census.h), and growth.h judges.
absl::Status WriteLeaks(CommandContext& context, uint64_t min_growth, RowLimit limit,
                        TableSink& sink);
// The same leaks, in no order. The sink gets only the notes.
absl::StatusOr<std::vector<Leak>> ListLeaks(CommandContext& context, uint64_t min_growth,
                                            TableSink& sink);

}  // namespace qtrtrace
