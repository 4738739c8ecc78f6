#include "replay/engine/reaper.h"

#include <algorithm>
#include <functional>
#include <utility>

namespace qtrtrace {

inline void Reaper::Report(ObjectIndex index, const Blow& blow, bool in_cycle) {
  if (graph_[index].Is(Node::kUnborn | Node::kReported)) return;
  Death& death = reporter_.NextDeath();
  if (blow.at.event >= certain_until_) [[unlikely]] {
    death = {.object = graph_.Describe(index), .at = blow.at, .fate = Fate::kUnknown};
    ++unknown_count_;
    return;
  }
  death = {graph_.Describe(index),
           blow.at,
           Fate::kDied,
           blow.cause,
           in_cycle,
           blow.thread,
           blow.key,
           blow.key_site,
           blow.holder_type,
           blow.holder,
           blow.slot,
           blow.method,
           blow.frame_tag};
}

inline void Reaper::Drop(ObjectIndex index, const Blow& blow) {
  Node& node = graph_[index];
  if (--node.references == 0) {
    pending_.push_back(index);
    return;
  }
  if (node.Is(Node::kNamed)) return;  // Its last mention will be later than this.
  if (node.link == 0) {
    if (free_stamps_.empty()) {
      node.link = stamps_.size();
      stamps_.emplace_back();
    } else {
      node.link = free_stamps_.back();
      free_stamps_.pop_back();
    }
  }
  stamps_[node.link] = {blow, index};
}

inline void Reaper::Cascade(const Blow& blow) {
  while (!pending_.empty()) {
    const ObjectIndex index = pending_.back();
    pending_.pop_back();
    Node& node = graph_[index];
    if (node.link != 0) {
      stamps_[node.link].object = 0;
      free_stamps_.push_back(node.link);
    }
    Report(index, blow, false);
    graph_.ForEachReferent(node, [&](ObjectIndex target) { Drop(target, blow); });
    graph_.Remove(index);
  }
}

void Reaper::Strike(ObjectIndex key, const Blow& blow) {
  Drop(key, blow);
  Cascade(blow);
}

void Reaper::Execute(ObjectIndex key, const Blow& blow) {
  Node& node = graph_[key];
  Report(key, blow, false);
  node.flags |= Node::kReported;
  graph_.ForEachReferent(node, [&](ObjectIndex target) { Drop(target, blow); });
  graph_.ClearSlots(key);
  Cascade(blow);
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
    node.link = 0;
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

// Spreads the stamps over the remaining suspects, latest first. A corpse's link becomes its final
// stamp, and its count that of the references from corpses of the same event. It stays kSuspect.
void Reaper::DateCorpses() {
  std::vector<std::pair<uint64_t, uint32_t>> latest_first;
  for (uint32_t stamp = 1; stamp < stamps_.size(); ++stamp) {
    Node& node = graph_[stamps_[stamp].object];
    if (!node.Is(Node::kSuspect)) continue;
    node.link = 0;
    latest_first.emplace_back(stamps_[stamp].blow.at.event, stamp);
  }
  std::sort(latest_first.begin(), latest_first.end(), std::greater<>());
  corpses_.clear();
  for (const auto& entry : latest_first) {
    const uint32_t stamp = entry.second;
    const ObjectIndex first = stamps_[stamp].object;
    if (graph_[first].link != 0) continue;
    graph_[first].link = stamp;
    corpses_.push_back({first, stamp});
    for (size_t i = corpses_.size() - 1; i < corpses_.size(); ++i) {
      graph_.ForEachReferent(graph_[corpses_[i].object], [&](ObjectIndex target) {
        Node& node = graph_[target];
        if (node.Is(Node::kNamed)) --node.references;
        if (!node.Is(Node::kSuspect)) return;
        if (node.link == 0) {
          node.link = stamp;
          corpses_.push_back({target, stamp});
        }
        if (stamps_[node.link].blow.at.event == entry.first) ++node.references;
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
    const uint64_t event = stamps_[holder.link].blow.at.event;
    graph_.ForEachReferent(holder, [&](ObjectIndex target) {
      Node& node = graph_[target];
      if (!node.Is(Node::kSuspect) || stamps_[node.link].blow.at.event != event) return;
      if (--node.references == 0) pending_.push_back(target);
    });
  }
}

size_t Reaper::SearchCycles() {
  FindSuspects();
  const size_t work = AcquitReachable();
  DateCorpses();
  PeelAcyclic();
  for (auto corpse = corpses_.rbegin(); corpse != corpses_.rend(); ++corpse) {
    Report(corpse->object, stamps_[corpse->stamp].blow, graph_[corpse->object].references != 0);
    graph_.Remove(corpse->object);
  }
  stamps_.resize(1);
  free_stamps_.clear();
  return work;
}

void Reaper::ReportSurvivors(const Moment& end, Fate fate) {
  for (ObjectIndex index = 1; index < graph_.index_limit(); ++index) {
    const Node& node = graph_[index];
    if (!node.Is(Node::kInUse) || node.Is(Node::kUnborn | Node::kReported)) continue;
    reporter_.NextDeath() = {.object = graph_.Describe(index), .at = end, .fate = fate};
    if (fate == Fate::kUnknown) ++unknown_count_;
  }
}

}  // namespace qtrtrace
