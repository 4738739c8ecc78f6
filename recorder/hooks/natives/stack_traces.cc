#include "recorder/hooks/natives/stack_traces.h"

#include <algorithm>
#include <climits>
#include <string>
#include <vector>

#include "libtrace/support/java_names.h"

namespace qtrtrace::agent {
namespace {

// The JNI calls here count as the program's, since it gets to see what they make and store.
class ProbeFilter {
 public:
  explicit ProbeFilter(JNIEnv* jni) : jni_(jni) {}

  // Returns a new local reference to the first `depth` frames that are the program's, or null.
  jobjectArray Filter(jobjectArray stack, jint depth = INT_MAX) {
    kept_.clear();
    const jsize length = stack == nullptr ? 0 : jni_->GetArrayLength(stack);
    bool callee_is_native = false;
    for (jsize i = 0; i < length; ++i) {
      const Local frame(jni_, jni_->GetObjectArrayElement(stack, i));
      if (Text(frame, "declaringClass") != probe_class_) {
        constexpr jint kNativeLine = -2;
        kept_.push_back(i);
        // The program's own call of arraycopy passes through a probe.
        callee_is_native = jni_->GetIntField(frame, Field(frame, "lineNumber", "I")) == kNativeLine && Text(frame, "methodName") != "arraycopy";
      } else if (std::exchange(callee_is_native, false)) {
        kept_.pop_back();
      }
    }
    kept_.resize(std::min<size_t>(kept_.size(), depth));
    if (std::ssize(kept_) == length) return static_cast<jobjectArray>(jni_->NewLocalRef(stack));

    const Local type(jni_, jni_->FindClass("java/lang/StackTraceElement"));
    jobjectArray filtered = jni_->NewObjectArray(static_cast<jsize>(kept_.size()), type, nullptr);
    for (jsize i = 0; filtered != nullptr && i < std::ssize(kept_); ++i) {
      jni_->SetObjectArrayElement(filtered, i, Local(jni_, jni_->GetObjectArrayElement(stack, kept_[i])));
    }
    return filtered;
  }

  void FilterInfo(jobject info, jint depth) {
    jfieldID field = Field(info, "stackTrace", "[Ljava/lang/StackTraceElement;");
    const Local stack(jni_, static_cast<jobjectArray>(jni_->GetObjectField(info, field)));
    const Local filtered(jni_, Filter(stack, depth));
    if (filtered == nullptr || jni_->IsSameObject(filtered, stack) != 0) return;
    jni_->SetObjectField(info, field, filtered);
    const Local monitors(jni_, jni_->GetObjectField(info, Field(info, "lockedMonitors", "[Ljava/lang/management/MonitorInfo;")));
    ForEach(monitors, [&](jobject monitor, jsize /*index*/) {
      jfieldID frame = Field(monitor, "stackDepth", "I");
      const jint old = jni_->GetIntField(monitor, frame);
      if (old >= 0) jni_->SetIntField(monitor, frame, static_cast<jint>(std::ranges::lower_bound(kept_, old) - kept_.begin()));
    });
  }

  // Visits the elements that are not null, until an exception is pending.
  void ForEach(jobject objects, absl::FunctionRef<void(jobject, jsize)> visit) const {
    auto* array = static_cast<jobjectArray>(objects);
    for (jsize i = 0; array != nullptr && jni_->ExceptionCheck() == 0 && i < jni_->GetArrayLength(array); ++i) {
      if (const Local element(jni_, jni_->GetObjectArrayElement(array, i)); element != nullptr) visit(element, i);
    }
  }

 private:
  jfieldID Field(jobject holder, const char* name, const char* descriptor) const {
    const AgentCalls own;
    return Found(jni_->GetFieldID(Local(jni_, jni_->GetObjectClass(holder)), name, descriptor), jni_, name);
  }

  std::string Text(jobject holder, const char* name) const {
    const AgentCalls own;
    return TextOf(jni_, Local(jni_, static_cast<jstring>(jni_->GetObjectField(holder, Field(holder, name, "Ljava/lang/String;")))));
  }

  JNIEnv* const jni_;
  const std::string probe_class_ = JavaClassName(instrument::kProbeClass);
  std::vector<jsize> kept_;  // Indices into the last stack.
};

// Asks for enough further frames to make up for the probes'. Returns the depth that was asked for.
jint Deepen(jint& depth) {
  constexpr jint kMostProbeFrames = 16;
  if (depth < 0 || depth > INT_MAX - kMostProbeFrames) return INT_MAX;
  return std::exchange(depth, depth == 0 ? 0 : depth + kMostProbeFrames);
}

void FilterInfos(NativeCall& call, jobject infos, jint depth) {
  ProbeFilter filter(call.jni());
  call.parts().guard.Run([&] {
    filter.ForEach(infos, [&](jobject info, jsize /*index*/) { filter.FilterInfo(info, depth); });
  });
}

}  // namespace

void HideProbesInStack(NativeCall& call) {
  call.Proceed();
  if (call.jni()->ExceptionCheck() != 0) return;
  call.parts().guard.Run([&] { call.result() = ProbeFilter(call.jni()).Filter(call.result<jobjectArray>()); });
}

void HideProbesInStacks(NativeCall& call) {
  call.Proceed();
  JNIEnv* jni = call.jni();
  ProbeFilter filter(jni);
  call.parts().guard.Run([&] {
    filter.ForEach(call.result(), [&](jobject stack, jsize index) {
      const Local filtered(jni, filter.Filter(static_cast<jobjectArray>(stack)));
      if (filtered == nullptr || jni->IsSameObject(filtered, stack) != 0) return;
      jni->SetObjectArrayElement(call.result<jobjectArray>(), index, filtered);
    });
  });
}

void HideProbesInFilledInfos(NativeCall& call) {
  const jint depth = Deepen(call.Argument<jint>(2));
  call.Proceed();
  FilterInfos(call, call.Argument<jobject>(3), depth);
}

void HideProbesInReturnedInfos(NativeCall& call) {
  call.Proceed();
  FilterInfos(call, call.result(), INT_MAX);
}

void HideProbesInLimitedInfos(NativeCall& call) {
  const jint depth = Deepen(call.Argument<jint>(4));
  call.Proceed();
  FilterInfos(call, call.result(), depth);
}

}  // namespace qtrtrace::agent
