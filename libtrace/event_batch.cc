#include "qtrtrace/event_batch.h"

namespace qtrtrace {

std::string_view NameOf(EventKind kind) {
  static constexpr std::array<std::string_view, kEventKindCount> kNames = {
      "release",  "birth",        "sized_birth", "field_store",  "element_store", "copy",
      "enter",    "enter_static", "exit",        "unwind",       "throw",         "catch",
      "use",      "root",         "unroot",      "thread_start", "thread_end",    "held",
      "snapshot", "collection",   "recycle",     "death"};
  static_assert(!kNames.back().empty());
  return kNames.at(static_cast<size_t>(kind));
}

std::string_view NameOf(RootKind kind) {
  static constexpr std::array<std::string_view, 6> kNames = {"frame", "thread",  "class",
                                                             "jni",   "monitor", "vm"};
  return kNames.at(static_cast<size_t>(kind));
}

}  // namespace qtrtrace
