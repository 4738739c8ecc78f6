#pragma once

#include <cstdint>

#include "qtrtrace/profile.h"
#include "replay/analysis/common.h"

namespace qtrtrace {

// Numbers call paths; 0 is the empty one. A method that calls itself stays in its context.
class ContextTree {
 public:
  ContextTree() { paths_.Number(0, kNoIndex); }

  uint32_t Child(uint32_t parent, uint32_t method) {
    if (paths_.pairs()[parent].second == method) return parent;
    if (size() < kMaxContexts) [[likely]]
      return paths_.Number(parent, method);
    const uint32_t known = paths_.Find(parent, method);
    overflowed_ |= known == kNoIndex;
    return known == kNoIndex ? parent : known;
  }

  uint32_t size() const { return static_cast<uint32_t>(paths_.pairs().size()); }
  CallingContext operator[](uint32_t context) const {
    const auto [parent, method] = paths_.pairs()[context];
    return {context == 0 ? kNoIndex : parent, method};
  }

  void NoteOverflow(TableSink& sink) const {
    if (!overflowed_) return;
    sink.Note("The program has over four million call paths; later ones are cut short.");
  }

 private:
  // Interpreters and compilers can have nearly as many paths as calls.
  static constexpr uint32_t kMaxContexts = 1 << 22;

  PairNumbering<uint32_t> paths_;
  bool overflowed_ = false;
};

}  // namespace qtrtrace
