// Merlin's rule. Reference counts find most deaths as they happen. An object that loses a
// reference but keeps others is stamped; a later search from the stamped objects finds the dead
// cycles, and dates each dead object by the latest stamp that reaches it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "qtrtrace/lifetime.h"
#include "replay/engine/graph/object_graph.h"
#include "replay/engine/reporter.h"

namespace qtrtrace {

// An event that cut a reference, with the members that it would give a Death.
struct Blow {
  Moment at;
  ObjectId key = 0;
  ObjectId holder = 0;
  uint64_t frame_tag = 0;
  uint32_t key_site = kNoIndex;
  uint32_t holder_type = kNoIndex;
  uint32_t slot = kNoIndex;
  uint32_t thread = 0;
  uint32_t method = kNoIndex;

  Cause cause = Cause::kNone;
};

class Reaper {
 public:
  // Deaths from `certain_until` on, and those of doubtful objects, are reported as unknown.
  Reaper(ObjectGraph& graph, Reporter& reporter, uint64_t certain_until)
      : graph_(graph), reporter_(reporter), certain_until_(certain_until) {}

  // Drops one reference to the blow's key object, which is not named.
  void Strike(ObjectIndex key, const Blow& blow);
  // Ends a named object's life whatever points at it.
  void Execute(ObjectIndex key, const Blow& blow);
  // Afterwards every node is alive. Returns a measure of the work spent on those that were.
  size_t SearchCycles();
  void ReportSurvivors(const Moment& end, Fate fate);

  size_t stamp_count() const { return stamp_count_; }
  uint64_t unknown_count() const { return unknown_count_; }

 private:
  struct Stamp {
    Blow blow;
    ObjectIndex object = 0;  // 0 if the stamp is free.
    uint32_t next_free = 0;
  };
  struct Corpse {
    ObjectIndex object;
    uint32_t stamp;
  };

  void Mark(ObjectIndex index, const Blow& blow);
  bool Drop(ObjectIndex index, const Blow& blow);
  void ReportUndying(ObjectIndex index, const Moment& at, Fate fate, bool lasts);
  [[gnu::noinline]] void ReportUnusual(ObjectIndex index, const Moment& at);
  void Report(ObjectIndex index, const Blow& blow, bool in_cycle);
  void FindSuspects();
  size_t AcquitReachable();
  void DateCorpses();
  void PeelAcyclic();
  void SpreadDoubt();

  ObjectGraph& graph_;
  Reporter& reporter_;
  uint64_t certain_until_;
  uint64_t unknown_count_ = 0;
  std::vector<Stamp> stamps_ = std::vector<Stamp>(1);
  uint32_t free_stamp_ = 0;
  size_t stamp_count_ = 0;
  std::vector<ObjectIndex> pending_;
  std::vector<ObjectIndex> suspects_;
  std::vector<Corpse> corpses_;  // The latest first.
};

}  // namespace qtrtrace
