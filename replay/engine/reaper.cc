#include "replay/engine/reaper.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace qtrtrace {
namespace {

// Member by member: the blow has just been written that way, and wider reads would stall.
template <typename BlowOrDeath>
void CopyBlow(const Blow& from, BlowOrDeath& to) {
  to.at.event = from.at.event;
  to.at.ticks = from.at.ticks;
  to.at.bytes = from.at.bytes;
  to.cause = from.cause;
  to.thread = from.thread;
  to.key = from.key;
  to.key_site = from.key_site;
  to.holder_type = from.holder_type;
  to.holder = from.holder;
  to.slot = from.slot;
  to.method = from.method;
  to.frame_tag = from.frame_tag;
}

}  // namespace

void Reaper::ReportUndying(ObjectIndex index, const Moment& at, Fate fate, bool lasts) {
  Death& death = reporter_.NextDeath();
  death = {.at = at, .fate = fate, .lasts = lasts};
  graph_.Describe(index, death.object);
  if (fate == Fate::kUnknown) ++unknown_count_;
}

void Reaper::ReportUnusual(ObjectIndex index, const Moment& at) {
  Node& node = graph_[index];
  if (node.Is(Node::kDoubtful)) {
    graph_.ForEachReferent(node, [&](ObjectIndex target) {
      // A corpse that has been removed must stay without flags.
      if (graph_[target].Is(Node::kInUse)) graph_[target].flags |= Node::kDoubtful;
    });
  }
  if (!node.Is(Node::kUnborn | Node::kReported)) {
    ReportUndying(index, at, Fate::kUnknown, /*lasts=*/false);
  }
}

inline void Reaper::Report(ObjectIndex index, const Blow& blow, bool in_cycle) {
  if (graph_[index].Is(Node::kUnborn | Node::kReported | Node::kDoubtful) ||
      blow.at.event >= certain_until_) [[unlikely]] {
    return ReportUnusual(index, blow.at);
  }
  Death& death = reporter_.NextDeath();
  graph_.Describe(index, death.object);
  death.fate = Fate::kDied;
  death.lasts = false;
  death.in_cycle = in_cycle;
  CopyBlow(blow, death);
}

inline void Reaper::Mark(ObjectIndex index, const Blow& blow) {
  Node& node = graph_[index];
  if (node.stamp == 0) {
    if (free_stamp_ == 0) {
      free_stamp_ = stamps_.size();
      stamps_.emplace_back();
    }
    node.stamp = std::exchange(free_stamp_, stamps_[free_stamp_].next_free);
    stamps_[node.stamp].object = index;
    ++stamp_count_;
  }
  CopyBlow(blow, stamps_[node.stamp].blow);
}

// Returns whether that was the last reference.
inline bool Reaper::Drop(ObjectIndex index, const Blow& blow) {
  Node& node = graph_[index];
  if (--node.references == 0) return true;
  // A named object's last mention will be later than this.
  if (!node.Is(Node::kNamed)) Mark(index, blow);
  return false;
}

[[gnu::flatten]] void Reaper::Strike(ObjectIndex key, const Blow& blow) {
  if (!Drop(key, blow)) return;
  for (ObjectIndex index = key; index != 0;) {
    Node& node = graph_[index];
    if (node.stamp != 0) {
      stamps_[node.stamp].object = 0;
      stamps_[node.stamp].next_free = std::exchange(free_stamp_, node.stamp);
      --stamp_count_;
    }
    Report(index, blow, false);
    ObjectIndex next = 0;
    graph_.ForEachReferent(node, [&](ObjectIndex target) {
      if (!Drop(target, blow)) return;
      if (next != 0) pending_.push_back(next);
      next = target;
    });
    graph_.Remove(index);
    if (next == 0 && !pending_.empty()) {
      next = pending_.back();
      pending_.pop_back();
    }
    index = next;
  }
}

void Reaper::Execute(ObjectIndex key, const Blow& blow) {
  Node& node = graph_[key];
  Report(key, blow, false);
  node.flags |= Node::kReported;
  graph_.ForEachReferent(node, [&](ObjectIndex target) { Strike(target, blow); });
  graph_.ClearSlots(key);
  node.storage = {};
}

// Trial deletion: takes away the references that come from what the stamped objects reach. Named
// objects are alive, so the search stops at them.
void Reaper::FindSuspects() {
  suspects_.clear();
  for (const Stamp& stamp : stamps_) {
    if (stamp.object == 0) continue;
    graph_[stamp.object].flags |= Node::kSuspect;
    suspects_.push_back(stamp.object);
  }
  for (size_t i = 0; i < suspects_.size(); ++i) {
    graph_.ForEachReferent(graph_[suspects_[i]], [&](ObjectIndex target) {
      Node& node = graph_[target];
      if (node.Is(Node::kNamed)) return;
      --node.references;
      if (node.Is(Node::kSuspect)) return;
      node.flags |= Node::kSuspect;
      suspects_.push_back(target);
    });
  }
}

// A suspect that still has a reference is held from outside, and so is all that it reaches.
size_t Reaper::AcquitReachable() {
  size_t nodes = 0;
  size_t slots = 0;
  const auto acquit = [&](ObjectIndex index) {
    Node& node = graph_[index];
    node.flags &= ~Node::kSuspect;
    node.stamp = 0;
    ++nodes;
    slots += node.slot_count;
    pending_.push_back(index);
  };
  for (const ObjectIndex suspect : suspects_) {
    if (!graph_[suspect].Is(Node::kSuspect) || graph_[suspect].references == 0) continue;
    acquit(suspect);
    while (!pending_.empty()) {
      Node& holder = graph_[pending_.back()];
      pending_.pop_back();
      graph_.ForEachReferent(holder, [&](ObjectIndex target) {
        Node& node = graph_[target];
        if (node.Is(Node::kNamed)) return;
        ++node.references;
        if (node.Is(Node::kSuspect)) acquit(target);
      });
    }
  }
  return nodes + slots / 16;
}

// Spreads the stamps over the remaining suspects, latest first. A corpse gets its final
// stamp, and its count that of the references from corpses of the same event. It stays kSuspect.
void Reaper::DateCorpses() {
  std::vector<std::pair<uint64_t, uint32_t>> latest_first;
  for (uint32_t stamp = 1; stamp < stamps_.size(); ++stamp) {
    Node& node = graph_[stamps_[stamp].object];
    if (!node.Is(Node::kSuspect)) continue;
    node.stamp = 0;
    latest_first.emplace_back(stamps_[stamp].blow.at.event, stamp);
  }
  std::sort(latest_first.begin(), latest_first.end(), std::greater<>());
  corpses_.clear();
  for (const auto& entry : latest_first) {
    const uint32_t stamp = entry.second;
    const ObjectIndex first = stamps_[stamp].object;
    if (graph_[first].stamp != 0) continue;
    graph_[first].stamp = stamp;
    corpses_.push_back({first, stamp});
    for (size_t i = corpses_.size() - 1; i < corpses_.size(); ++i) {
      graph_.ForEachReferent(graph_[corpses_[i].object], [&](ObjectIndex target) {
        Node& node = graph_[target];
        if (node.Is(Node::kNamed)) --node.references;
        if (!node.Is(Node::kSuspect)) return;
        if (node.stamp == 0) {
          node.stamp = stamp;
          corpses_.push_back({target, stamp});
        }
        if (stamps_[node.stamp].blow.at.event == entry.first) ++node.references;
      });
    }
  }
}

// Leaves a count only on the corpses that are on or behind a cycle of their own event.
void Reaper::PeelAcyclic() {
  for (const Corpse& corpse : corpses_) {
    if (graph_[corpse.object].references == 0) pending_.push_back(corpse.object);
  }
  while (!pending_.empty()) {
    Node& holder = graph_[pending_.back()];
    pending_.pop_back();
    const uint64_t event = stamps_[holder.stamp].blow.at.event;
    graph_.ForEachReferent(holder, [&](ObjectIndex target) {
      Node& node = graph_[target];
      if (!node.Is(Node::kSuspect) || stamps_[node.stamp].blow.at.event != event) return;
      if (--node.references == 0) pending_.push_back(target);
    });
  }
}

// Corpses are not reported holders first, so doubt must have reached them all beforehand.
void Reaper::SpreadDoubt() {
  for (const Corpse& corpse : corpses_) {
    if (graph_[corpse.object].Is(Node::kDoubtful)) pending_.push_back(corpse.object);
  }
  while (!pending_.empty()) {
    Node& holder = graph_[pending_.back()];
    pending_.pop_back();
    graph_.ForEachReferent(holder, [&](ObjectIndex target) {
      Node& node = graph_[target];
      if (!node.Is(Node::kSuspect) || node.Is(Node::kDoubtful)) return;
      node.flags |= Node::kDoubtful;
      pending_.push_back(target);
    });
  }
}

[[gnu::flatten]] size_t Reaper::SearchCycles() {
  FindSuspects();
  const size_t work = AcquitReachable();
  DateCorpses();
  PeelAcyclic();
  if (certain_until_ != UINT64_MAX) SpreadDoubt();
  for (auto corpse = corpses_.rbegin(); corpse != corpses_.rend(); ++corpse) {
    Report(corpse->object, stamps_[corpse->stamp].blow, graph_[corpse->object].references != 0);
    graph_.Remove(corpse->object);
  }
  stamps_.resize(1);
  free_stamp_ = 0;
  stamp_count_ = 0;
  return work;
}

void Reaper::ReportSurvivors(const Moment& end, Fate fate) {
  for (ObjectIndex index = 1; index < graph_.index_limit(); ++index) {
    const Node& node = graph_[index];
    if (!node.Is(Node::kInUse) || node.Is(Node::kUnborn | Node::kReported)) continue;
    ReportUndying(index, end, fate, /*lasts=*/true);
  }
}

}  // namespace qtrtrace
