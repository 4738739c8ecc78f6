#include "recorder/control/marks.h"

#include <bit>
#include <utility>

namespace qtrtrace::agent {
namespace {

struct Token {
  uint64_t label : 26;
  uint64_t thread : 30;
  uint64_t recording : 8;
};
static_assert(instrument::kMaxLocations == 1 << 26);

// Never 0, and it differs between recordings that are near each other.
uint8_t Tag(uint32_t recording) { return recording % UINT8_MAX + 1; }

}  // namespace

// Each raises the epoch, which orders it both ways against what other threads do.

bool Marks::Mark(JNIEnv* jni, std::string name) {
  if (heap_.recording() == 0) return false;
  ThreadLog& log = threads_.Current(jni).log();
  const uint32_t label = catalog_.Add(qtrtrace::Label{std::move(name)});
  log.RaiseEpoch();
  log.Log(EventKind::kMark, label, {});
  log.Publish();
  return true;
}

uint64_t Marks::BeginSpan(JNIEnv* jni, const qtrtrace::Label& label) {
  const uint32_t recording = heap_.recording();
  if (recording == 0) return 0;
  ThreadLog& log = threads_.Current(jni).log();
  const Token token = {catalog_.Add(label), log.thread(), Tag(recording)};
  if (label.covers_all_threads) log.RaiseEpoch();
  log.Log(EventKind::kSpanBegin, token.label, {});
  return std::bit_cast<uint64_t>(token);
}

void Marks::EndSpan(JNIEnv* jni, uint64_t token) {
  const auto span = std::bit_cast<Token>(token);
  const uint32_t recording = heap_.recording();
  if (recording == 0 || span.recording != Tag(recording)) return;
  ThreadLog& log = threads_.Current(jni).log();
  log.RaiseEpoch();
  const uint32_t own = log.thread();
  log.SwitchThread(span.thread);
  log.Log(EventKind::kSpanEnd, span.label, {});
  log.SwitchThread(own);
}

}  // namespace qtrtrace::agent
