// The backward pass: what the forward pass must know of the future.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "absl/container/flat_hash_set.h"
#include "absl/status/statusor.h"
#include "libtrace/platform/file.h"
#include "qtrtrace/lifetime.h"
#include "qtrtrace/progress.h"
#include "qtrtrace/trace_reader.h"
#include "qtrtrace/wall_clock.h"

namespace qtrtrace {

// For each event chunk, a bit for each entry of its objects column: set at an object's last
// mention. Past a few megabytes the bits go to a temporary file.
class LastMentions {
 public:
  explicit LastMentions(size_t chunk_count) : chunks_(chunk_count) {}

  absl::Status Put(size_t chunk, const std::vector<uint64_t>& bits);
  // Thread-safe.
  absl::Status Get(size_t chunk, std::vector<uint64_t>& bits) const;

 private:
  struct Chunk {
    std::vector<uint64_t> bits;  // Empty if spilled.
    size_t words = 0;
    uint64_t spill_offset = 0;
  };

  std::vector<Chunk> chunks_;
  size_t words_in_memory_ = 0;
  std::optional<File> spill_;
};

struct Foresight {
  // An instance's birth mentions its class object, though the event does not name it.
  struct LastBirth {
    uint64_t position = UINT64_MAX;
    bool is_last_mention_of_class = false;
  };

  LastMentions last_mentions;
  std::vector<LastBirth> last_births;  // By type, for those with a class object.
  // The kHeld events in this range of positions are roots to the end. In a cut trace they may
  // be, so their deaths are not certain.
  uint64_t held_from = 0;
  uint64_t held_until = 0;
  // In a cut trace: deaths from this position on are not certain,
  uint64_t certain_until = UINT64_MAX;
  // and neither are those of the values of these stores, which a weak slot still names.
  absl::flat_hash_set<uint64_t> standing_weak_stores;
  std::vector<uint64_t> chunk_bytes;  // Allocated in each event chunk.
  Moment end;
  WallClock wall_clock;
};

// Makes the batch's events at these ascending positions name only null.
void BlankEvents(std::span<const uint64_t> positions, EventBatch& batch);

absl::StatusOr<Foresight> LookAhead(const TraceReader& trace, const Progress& progress,
                                    std::span<const uint64_t> blanked_events = {});

}  // namespace qtrtrace
