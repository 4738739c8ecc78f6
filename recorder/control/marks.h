#pragma once

#include <cstdint>
#include <string>

#include "recorder/threads/threads.h"

namespace qtrtrace::agent {

// Logs the marks and spans that the user asks for by name. Thread-safe.
class Marks {
 public:
  Marks(instrument::Catalog& catalog, Heap& heap, Threads& threads)
      : catalog_(catalog), heap_(heap), threads_(threads) {}

  bool Mark(JNIEnv* jni, std::string name);  // False while the agent is paused.
  // Returns what ends the span, from any thread; 0 while the agent is paused.
  uint64_t BeginSpan(JNIEnv* jni, const qtrtrace::Label& label);
  void EndSpan(JNIEnv* jni, uint64_t token);

 private:
  instrument::Catalog& catalog_;
  Heap& heap_;
  Threads& threads_;
};

}  // namespace qtrtrace::agent
