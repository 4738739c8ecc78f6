#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "qtrtrace/telemetry.h"

namespace qtrtrace::import {

// Rebuilds a task's inlining tree from the order of its elements.
class InlineTree {
 public:
  // Starts afresh, with only the compiled method.
  void Reset(uint32_t root_method);

  void SetBytecodeIndex(int32_t index);
  void Call(uint32_t method, telemetry::Count calls);
  // The compiler's decision on the latest call.
  void Decide(telemetry::InlineOutcome outcome, telemetry::Name reason);
  // The latest call may be inlined later, under this id.
  void Defer(uint64_t inline_id);
  // The next body belongs to the deferred call, or else to the end of `path` (innermost first).
  void Resume(telemetry::Count inline_id, const std::vector<telemetry::CodePosition>& path);
  void OpenBody(uint32_t method);
  void CloseBody();

  // Whether a body that opens now would be the compiled method's own.
  bool AwaitsRoot() const { return bodies_.empty() && !resumed_; }
  const std::vector<telemetry::CallSite>& sites() const { return sites_; }

 private:
  struct Body {
    uint32_t site = 0;
    int32_t bytecode_index = -1;
    std::vector<uint32_t> calls;  // Made by the current bytecode, and not parsed yet.
  };
  struct Place {
    uint32_t parent = 0;
    int32_t bytecode_index = -1;
    uint32_t site = kNoIndex;
  };

  uint32_t Add(telemetry::CallSite site);
  // The latest call from `parent` at `bytecode_index`, preferring one to `method`.
  uint32_t FindChild(uint32_t parent, int32_t bytecode_index, uint32_t method) const;
  uint32_t GraftLateBody(uint32_t method);

  std::vector<telemetry::CallSite> sites_;
  std::vector<Body> bodies_;
  uint32_t latest_ = kNoIndex;
  absl::flat_hash_map<uint64_t, uint32_t> deferred_;
  std::optional<Place> resumed_;
};

}  // namespace qtrtrace::import
