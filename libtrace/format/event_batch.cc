#include "qtrtrace/event_batch.h"

namespace qtrtrace {

std::string_view NameOf(EventKind kind) { return InfoOf(kind).name; }

std::string_view NameOf(RootKind kind) {
  static constexpr std::array<std::string_view, 6> kNames = {"frame", "thread",  "class",
                                                             "jni",   "monitor", "vm"};
  return kNames.at(static_cast<size_t>(kind));
}

}  // namespace qtrtrace
