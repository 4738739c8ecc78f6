// The part of a run that a question is about.
#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "absl/status/statusor.h"
#include "qtrtrace/api.h"
#include "qtrtrace/lifetime.h"
#include "qtrtrace/replay.h"

namespace qtrtrace {

// Some stretches of a trace's events, each of one thread or of all. Its objects are those born in
// them, and its survivors those still alive at the end of their stretch. It is cheap to copy.
class QTR_API Window {
 public:
  // As the options of these names. The window is what all that are given have in common.
  struct Spec {
    std::optional<std::string> since;
    std::optional<std::string> until;
    std::optional<std::string> span;  // NAME, NAME:N or NAME:last.
  };

  // The events with begin.event <= position < end.event. The clocks are read before each of the
  // two.
  struct Stretch {
    Moment begin;
    Moment end;
  };

  struct Contents {
    uint64_t events = 0;
    uint64_t ticks = 0;
    uint64_t threads = 0;
    // Indices into Definitions::pauses: those while it is open, whichever thread reports them.
    std::vector<uint32_t> collections;
  };

  struct Ending {
    Moment at;
    Fate fate = Fate::kDied;
  };

  // HasEvent for ascending positions, mostly without a search.
  class QTR_API Walker {
   public:
    explicit Walker(const Window& window) : window_(window) {}

    bool Has(uint32_t thread, uint64_t position) {
      if (thread != thread_ || position >= valid_until_) Seek(thread, position);
      return has_;
    }

   private:
    void Seek(uint32_t thread, uint64_t position);

    const Window& window_;
    uint32_t thread_ = 0;
    uint64_t valid_until_ = 0;
    bool has_ = false;
  };

  Window() = default;  // The whole of any trace.
  // Reads the events up to the window's end, unless the spec is empty.
  static absl::StatusOr<Window> Find(const TraceReader& trace, const Spec& spec,
                                     const Progress& progress = {}, ReplayCache* cache = nullptr);

  bool is_whole() const { return parts_ == nullptr; }
  bool HasEvent(uint32_t thread, uint64_t position) const {
    return is_whole() || StretchAt(thread, position) != nullptr;
  }
  // What is older than the trace belongs only to a window that opens with the trace.
  bool Has(const Object& object) const { return is_whole() || HasBirth(object); }
  // How the story of one of its objects ends within the window. A survivor has Fate::kOutlived.
  Ending EndOf(const Death& death) const {
    return is_whole() ? Ending{death.at, death.fate} : EndWithin(death);
  }

  // From its first opening to its last end. `end` is that of the trace, for the whole of it.
  Stretch Bounds(const Moment& end = {UINT64_MAX, UINT64_MAX, UINT64_MAX}) const;
  // When it is open for any thread, in order. These three are empty for the whole trace.
  std::span<const Stretch> stretches() const;
  Contents contents() const;
  // Sentences on what the window lacks.
  std::vector<std::string> notes() const;

  // As Locate, for looking at the heap: `peak` is that of the window's objects, and `window-end`
  // its last event. In a trace that starts late, no moment precedes the whole initial heap.
  absl::StatusOr<uint64_t> Locate(const TraceReader& trace, std::string_view moment,
                                  const Progress& progress = {},
                                  ReplayCache* cache = nullptr) const;

 private:
  struct Parts;

  const Stretch* StretchAt(uint32_t thread, uint64_t position) const;
  bool HasBirth(const Object& object) const;
  Ending EndWithin(const Death& death) const;

  std::shared_ptr<const Parts> parts_;
};

}  // namespace qtrtrace
