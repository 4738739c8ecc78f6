#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "qtrtrace/command.h"
#include "qtrtrace/replay.h"

namespace qtrtrace {

// Tells other observers under which calls each live object was allocated. It needs a trace with
// calls.
class AllocatingFrames final : public ReplayObserver {
 public:
  struct Activation {
    uint64_t exit;  // As in AllocatingFrame.
    // The nearest method outside the libraries, this frame's own included; or kNoIndex.
    uint32_t application_method;
  };

  // `libraries` are globs for the classes that, like the JDK's, are not the application's own.
  AllocatingFrames(const Definitions& definitions, std::span<const std::string> libraries);

  // Valid from OnBirths until the end of OnDeaths.
  Activation Of(const Object& object) const {
    const AllocatingFrame frame = state_->FrameOf(object.index);
    return {frame.exit, static_cast<uint32_t>(frame.tag) - 1};
  }

  Hooks hooks() const override;
  void OnStart(const ReplayState& state) override { state_ = &state; }

 private:
  const ReplayState* state_ = nullptr;
  std::vector<bool> is_application_;  // By method.
};

}  // namespace qtrtrace
