// Finds frames that the trace lets go of an object while the JVM's frame still holds it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "qtrtrace/command.h"

namespace qtrtrace {

// A frame root that would have been dead at its snapshot, had no snapshot named it.
struct EarlyDeath {
  uint32_t snapshot = 0;
  uint64_t held_at = 0;  // The position of its kHeld event.
  Death death;
};

struct FrameVerdict {
  uint64_t checked = 0;
  uint64_t just_released = 0;  // The thread that let go has not changed the heap since.
  uint64_t throwing = 0;       // Other than to make an exception.
  uint64_t shared = 0;         // Another thread may have read it from the heap just in time.
  uint64_t lent_by_vm = 0;     // The VM made it, and may hold it while it calls Java code with it.
  std::vector<EarlyDeath> mismatches;
};

// A kHeld event is a mention, so it hides a missing release from the replay that this observes.
// Judge replays the trace without those of frames. The last snapshot keeps them, since a frame
// that is still running there never logs a release.
class FrameCheck final : public ReplayObserver {
 public:
  Hooks hooks() const override {
    return {.events = KindMask({EventKind::kHeld, EventKind::kSnapshot})};
  }
  void OnStart(const ReplayState& state) override { state_ = &state; }
  void OnEvent(const Event& event, ObjectIndex first, ObjectIndex second) override;
  absl::Status OnDeaths(std::span<const Death> deaths) override;

  absl::StatusOr<FrameVerdict> Judge(const CommandContext& context) const;

 private:
  struct FrameRoot {
    uint64_t position = 0;
    ObjectId object = 0;
    uint32_t snapshot = 0;
  };

  absl::StatusOr<std::vector<EarlyDeath>> FindEarlyDeaths(const CommandContext& context) const;

  const ReplayState* state_ = nullptr;
  std::vector<FrameRoot> roots_;
  size_t seen_by_snapshots_ = 0;  // How many of the roots precede the latest snapshot,
  size_t checked_ = 0;            // and the one before it.
  bool any_dies_at_root_ = false;
};

}  // namespace qtrtrace
