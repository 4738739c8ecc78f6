#include "libtrace/import/log_compilation/inline_tree.h"

#include <algorithm>
#include <utility>

namespace qtrtrace::import {
namespace {

using telemetry::CallSite;
using telemetry::InlineOutcome;

// Real trees have a few thousand calls at most. This bounds the search in others.
constexpr size_t kMaxCallsSearched = 16384;
constexpr size_t kMaxCallsOfBytecode = 16;

}  // namespace

void InlineTree::Reset(uint32_t root_method) {
  sites_ = {{.method = root_method, .outcome = InlineOutcome::kInlined}};
  bodies_.clear();
  deferred_.clear();
  latest_ = kNoIndex;
  resumed_.reset();
}

uint32_t InlineTree::Add(CallSite site) {
  sites_.push_back(site);
  return static_cast<uint32_t>(sites_.size() - 1);
}

void InlineTree::SetBytecodeIndex(int32_t index) {
  if (bodies_.empty()) return;
  bodies_.back().bytecode_index = index;
  bodies_.back().calls.clear();
  latest_ = kNoIndex;
}

void InlineTree::Call(uint32_t method, telemetry::Count calls) {
  // During optimisation no body is open, and the log does not say where the call is.
  CallSite site = {.parent = 0, .method = method, .calls = calls};
  if (!bodies_.empty()) {
    site.parent = bodies_.back().site;
    site.bytecode_index = bodies_.back().bytecode_index;
  }
  if (latest_ != kNoIndex && sites_[latest_].outcome == InlineOutcome::kCalled &&
      sites_[latest_].parent == site.parent) {
    sites_[latest_] = site;  // The declared method gives way to that of a likely receiver.
    return;
  }
  latest_ = Add(site);
  if (!bodies_.empty() && bodies_.back().calls.size() < kMaxCallsOfBytecode) {
    bodies_.back().calls.push_back(latest_);
  }
}

void InlineTree::Decide(InlineOutcome outcome, telemetry::Name reason) {
  if (latest_ == kNoIndex) return;
  // An intrinsic for the likely receiver may follow the failure to inline the others.
  if (sites_[latest_].outcome == InlineOutcome::kFailed) latest_ = Add(sites_[latest_]);
  sites_[latest_].outcome = outcome;
  sites_[latest_].reason = reason;
}

void InlineTree::Defer(uint64_t inline_id) {
  if (latest_ != kNoIndex) deferred_[inline_id] = latest_;
}

uint32_t InlineTree::FindChild(uint32_t parent, int32_t bytecode_index, uint32_t method) const {
  uint32_t found = kNoIndex;
  for (size_t i = parent + 1; i < std::min(sites_.size(), parent + kMaxCallsSearched); ++i) {
    if (sites_[i].parent != parent || sites_[i].bytecode_index != bytecode_index) continue;
    if (found == kNoIndex || sites_[i].method == method || sites_[found].method != method) {
      found = static_cast<uint32_t>(i);
    }
  }
  return found;
}

void InlineTree::Resume(telemetry::Count inline_id,
                        const std::vector<telemetry::CodePosition>& path) {
  if (const auto found = inline_id ? deferred_.find(*inline_id) : deferred_.end();
      found != deferred_.end()) {
    const CallSite& site = sites_[found->second];
    resumed_ = {site.parent, site.bytecode_index, found->second};
    deferred_.erase(found);
    return;
  }
  Place place;
  for (size_t depth = path.size(); depth-- > 0;) {
    place.bytecode_index = path[depth].bytecode_index;
    if (depth == 0) break;
    const uint32_t callee = path[depth - 1].method;
    const uint32_t child = FindChild(place.parent, place.bytecode_index, callee);
    place.parent = child != kNoIndex
                       ? child
                       : Add({place.parent, callee, place.bytecode_index, InlineOutcome::kInlined});
  }
  resumed_ = place;
}

uint32_t InlineTree::GraftLateBody(uint32_t method) {
  const Place place = *std::exchange(resumed_, std::nullopt);
  // A method handle's or virtual call's target is decided just before, at no known place.
  std::optional<CallSite> decided;
  if (latest_ == sites_.size() - 1 && sites_.back().bytecode_index < 0 &&
      sites_.back().method == method && latest_ != place.site && latest_ != place.parent) {
    decided = sites_.back();
    sites_.pop_back();
    absl::erase_if(deferred_, [&](const auto& entry) { return entry.second == latest_; });
  }
  uint32_t index = place.site;
  if (index == kNoIndex) index = FindChild(place.parent, place.bytecode_index, method);
  if (index == kNoIndex || sites_[index].late) {
    index = Add({.parent = place.parent, .bytecode_index = place.bytecode_index});
  }
  CallSite& site = sites_[index];
  if (site.outcome != InlineOutcome::kInlined) site.reason = 0;  // The failure is overturned.
  if (decided) site.reason = decided->reason;
  site.method = method;
  site.late = true;
  return index;
}

void InlineTree::OpenBody(uint32_t method) {
  uint32_t index = 0;
  if (resumed_) {
    index = GraftLateBody(method);
  } else if (!bodies_.empty()) {
    // A call with two likely receivers announces both before it parses either.
    Body& caller = bodies_.back();
    auto call =
        std::ranges::find(caller.calls, method, [&](uint32_t i) { return sites_[i].method; });
    // C1 announces the declared method, and parses the one that implements it.
    if (call == caller.calls.end()) {
      call = std::ranges::find(caller.calls, InlineOutcome::kInlined,
                               [&](uint32_t i) { return sites_[i].outcome; });
    }
    if (call == caller.calls.end()) {
      index = Add({caller.site, method, caller.bytecode_index});
    } else {
      index = *call;
      sites_[index].method = method;
      caller.calls.erase(call);
    }
  }
  sites_[index].outcome = InlineOutcome::kInlined;
  bodies_.push_back({.site = index});
  latest_ = kNoIndex;
}

void InlineTree::CloseBody() {
  if (bodies_.empty()) return;
  // C1 may still give up on a call after it has parsed the body.
  latest_ = bodies_.size() > 1 ? bodies_.back().site : kNoIndex;
  bodies_.pop_back();
}

}  // namespace qtrtrace::import
