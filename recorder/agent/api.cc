// The native methods of qtrtrace.Qtr. The JVM looks for them in agents too, for any class loader.

#include "libtrace/support/java_names.h"
#include "recorder/agent/recorder.h"

namespace qtrtrace::agent {
namespace {

template <typename Body>
auto RunForApi(Body body) {
  const AgentCalls own;
  return recorder->guard.Run(body);
}

jstring Complaint(JNIEnv* jni, const absl::Status& status) {
  return status.ok() ? nullptr : jni->NewStringUTF(std::string(status.message()).c_str());
}

}  // namespace

// NOLINTBEGIN(readability-identifier-naming): JNI prescribes these names.
extern "C" {

JNIEXPORT jboolean JNICALL Java_qtrtrace_Qtr_isAttached0(JNIEnv* /*jni*/, jclass /*api*/) {
  return recorder->guard.is_ready() ? JNI_TRUE : JNI_FALSE;
}

JNIEXPORT void JNICALL Java_qtrtrace_Qtr_mark0(JNIEnv* jni, jclass /*api*/, jstring name) {
  if (name == nullptr) return;  // Qtr only wants the method linked.
  RunForApi([&] { recorder->marks.Mark(jni, CleanUtf8(TextOf(jni, name))); });
}

JNIEXPORT jlong JNICALL Java_qtrtrace_Qtr_begin0(JNIEnv* jni, jclass /*api*/, jstring name,
                                                 jboolean all_threads) {
  if (!recorder->guard.is_recording()) return 0;
  return static_cast<jlong>(RunForApi([&] {
    return recorder->marks.BeginSpan(jni, {CleanUtf8(TextOf(jni, name)), all_threads != 0});
  }));
}

JNIEXPORT void JNICALL Java_qtrtrace_Qtr_end0(JNIEnv* jni, jclass /*api*/, jlong token) {
  RunForApi([&] { recorder->marks.EndSpan(jni, token); });
}

JNIEXPORT jstring JNICALL Java_qtrtrace_Qtr_start0(JNIEnv* jni, jclass /*api*/) {
  return Complaint(jni, recorder->recordings.Start(jni));
}

JNIEXPORT jstring JNICALL Java_qtrtrace_Qtr_stop0(JNIEnv* jni, jclass /*api*/) {
  recorder->recordings.Stop(jni);
  return Complaint(jni, recorder->guard.failure());
}

}  // extern "C"
// NOLINTEND(readability-identifier-naming)

}  // namespace qtrtrace::agent
