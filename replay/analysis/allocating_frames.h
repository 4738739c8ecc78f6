#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "qtrtrace/replay.h"
#include "replay/analysis/common.h"
#include "replay/analysis/context_tree.h"

namespace qtrtrace {

inline constexpr uint32_t kBirthEvents = KindMask({EventKind::kBirth, EventKind::kSizedBirth});

// The depth of the frame that allocates at a site of `site_method`. An instance is born inside its
// constructors, so that frame may be a few below the top. `frames` must not be empty.
template <typename Frames>
size_t AllocatingDepth(const Frames& frames, uint32_t site_method) {
  constexpr size_t kMaxConstructors = 32;
  const size_t top = frames.size() - 1;
  for (size_t skipped = 0; skipped <= std::min(top, kMaxConstructors); ++skipped) {
    if (frames[top - skipped].method == site_method) return top - skipped;
  }
  return top;
}

// Remembers the frame that allocated each live object, for other observers to ask about. It needs
// a trace with calls. Frames that allocate nothing cost only a push and a pop.
class AllocatingFrames final : public ReplayObserver {
 public:
  struct Activation {
    uint64_t exit = UINT64_MAX;  // The event position, if the frame has been left.
    // The nearest method outside the libraries, this frame's own included.
    uint32_t application_method = kNoIndex;
    uint32_t context = 0;  // If there is a ContextTree.
    uint32_t users = 0;
  };

  // `libraries` are globs for the classes that, like the JDK's, are not the application's own.
  AllocatingFrames(const Definitions& definitions, std::span<const std::string> libraries,
                   ContextTree* contexts = nullptr);

  // Valid from OnBirths until the end of OnDeaths.
  const Activation& Of(const Object& object) { return activations_[of_object_[object.index]]; }

  Hooks hooks() const override { return {.events = kBirthEvents, .calls = true}; }
  void OnStart(const ReplayState& state) override { state_ = &state; }
  void OnEnter(uint32_t thread, const Frame& frame) override;
  void OnExit(uint32_t thread, const Frame& frame) override;
  void OnEvent(const Event& event, ObjectIndex born, ObjectIndex unused) override;

 private:
  // Stands for no frame, and is never freed.
  static constexpr uint32_t kNoActivation = 0;

  struct OpenFrame {
    uint32_t method = 0;
    uint32_t context = kNoIndex;  // Until something above it allocates.
    uint32_t application_method = kNoIndex;
    uint32_t activation = kNoActivation;
  };

  uint32_t ActivationAt(std::vector<OpenFrame>& stack, size_t depth);
  void Drop(uint32_t activation);

  const Definitions& definitions_;
  ContextTree* contexts_;
  const ReplayState* state_ = nullptr;
  std::vector<bool> is_application_;            // By method.
  std::vector<std::vector<OpenFrame>> stacks_;  // By thread.
  std::vector<Activation> activations_ = {{}};
  std::vector<uint32_t> free_activations_;
  PerObject<uint32_t> of_object_;
};

}  // namespace qtrtrace
