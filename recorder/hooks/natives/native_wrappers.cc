#include "recorder/hooks/natives/native_wrappers.h"

#include <ffi.h>

#include <cerrno>
#include <optional>
#include <vector>

#include "recorder/classfile/descriptor.h"
#include "recorder/hooks/natives/identity_hashes.h"
#include "recorder/hooks/natives/jdk_natives.h"

namespace qtrtrace::agent {
namespace {

// Lives as long as the process, as the JVM never says when a binding is gone.
struct Wrapper {
  const NativeParts& parts;
  jmethodID method = nullptr;
  void* function = nullptr;
  NativeRule rule;
  std::vector<ffi_type*> types;      // The JNIEnv first.
  std::vector<uint32_t> references;  // The arguments that are objects.
  bool returns_reference = false;
  ffi_cif interface = {};
  std::atomic<uint32_t> location = 0;
  std::atomic<uint32_t> call_site = kNoIndex;  // If stacks list it. Set before `location`.
};

ffi_type* FfiType(std::string_view type) {
  switch (type[0]) {
    case 'V':
      return &ffi_type_void;
    case 'Z':
      return &ffi_type_uint8;
    case 'B':
      return &ffi_type_sint8;
    case 'C':
      return &ffi_type_uint16;
    case 'S':
      return &ffi_type_sint16;
    case 'I':
      return &ffi_type_sint32;
    case 'J':
      return &ffi_type_sint64;
    case 'F':
      return &ffi_type_float;
    case 'D':
      return &ffi_type_double;
    default:
      return &ffi_type_pointer;
  }
}

// The VM also fills in the elements of an array, and the MemberName of a stack frame.
void RescanWritten(Heap::Session& session, jobject written, const Birthplace& birthplace,
                   bool is_argument = true) {
  session.Rescan(written, /*is_newborn=*/false, birthplace);
  const ClassInfo& type = session.ClassOf(written);
  const bool has_written_elements = is_argument && type.kind == TypeKind::kReferenceArray;
  if (!has_written_elements && type.FindAncestor("java/lang/StackFrameInfo") == nullptr) return;
  session.ForEachSlot(written, type, [&](uint32_t /*slot*/, jobject value) {
    if (value != nullptr &&
        (has_written_elements || session.ClassOf(value).name == "java/lang/invoke/MemberName")) {
      RescanWritten(session, value, birthplace, /*is_argument=*/false);
    }
  });
}

class WrappedCall final : public NativeCall {
 public:
  WrappedCall(Wrapper& wrapper, void* result, void** arguments)
      : wrapper_(wrapper), result_(result), arguments_(arguments) {
    if (wrapper.returns_reference) *static_cast<jobject*>(result) = nullptr;
  }

  const NativeParts& parts() const override { return wrapper_.parts; }
  JNIEnv* jni() const override { return *static_cast<JNIEnv**>(arguments_[0]); }
  void Proceed() override {
    ffi_call(&wrapper_.interface, FFI_FN(wrapper_.function), result_, arguments_);
  }

  void Run() {
    if (AgentCalls::AreUnderWay()) return RunMethod();
    if (!parts().guard.is_recording()) return RunPaused();
    ThreadContext* thread = parts().guard.Run([this] { return &parts().threads.Current(jni()); });
    if (thread == nullptr) return RunMethod();
    if (wrapper_.rule.serves_probes && thread->probe_state().is_storing()) return Proceed();

    std::optional<ThreadLog::Busy> busy;
    if (wrapper_.rule.writes_arguments) busy.emplace(thread->log());
    const NativeFrames::Mark enclosing = thread->native_frames().Enter(
        wrapper_.method, parts().guard.Run([this] { return Location(); }));
    const std::optional<ShadowStack::Top> top = parts().guard.Run([this] { return ShowInStack(); });
    parts().guard.Run([&] { HoldArguments(*thread); });
    RunMethod();
    const int error = errno;
    // Asking again notices if another recording has begun.
    parts().guard.Run([&] { LogOutcome(parts().threads.Current(jni())); });
    parts().guard.Run([&] { thread->native_frames().Leave(enclosing, thread->log()); });
    if (top) RestoreStack(*top);
    errno = error;
  }

 private:
  void* ResultAddress() const override { return result_; }
  void* ArgumentAddress(size_t index) const override { return arguments_[index + 1]; }

  void RunMethod() { wrapper_.rule.around != nullptr ? wrapper_.rule.around(*this) : Proceed(); }

  // A recording may begin in the meantime.
  void RunPaused() {
    RunMethod();
    if (!parts().guard.is_recording()) return;
    const int error = errno;
    parts().guard.Run([this] {
      ThreadContext& thread = parts().threads.Current(jni());
      const NativeFrames::Mark enclosing =
          thread.native_frames().Enter(wrapper_.method, Location());
      LogOutcome(thread);
      thread.native_frames().Leave(enclosing, thread.log());
    });
    errno = error;
  }

  uint32_t Location() {
    if (wrapper_.location == 0) {
      const AgentCalls own;
      const jvmtiFrameInfo frame = {wrapper_.method, -1};
      if (parts().frames.ListingOf(jni(), frame.method) == instrument::Listing::kWithSlot) {
        wrapper_.call_site = parts().frames.CallSiteOf(jni(), frame);
      }
      wrapper_.location = parts().frames.LocationOf(jni(), frame);
    }
    return wrapper_.location;
  }

  // Returns what to restore, if anything.
  std::optional<ShadowStack::Top> ShowInStack() const {
    constexpr size_t kMostConstructorsAndProbes = 12;
    if (wrapper_.call_site == kNoIndex && !wrapper_.rule.may_interrupt) return std::nullopt;
    const ShadowStack* stack = ShadowStack::Current();
    if (stack == nullptr) return std::nullopt;
    const AgentCalls own;
    const ShadowStack::Top top = stack->top(jni());
    wrapper_.rule.may_interrupt
        ? parts().frames.ShowInterrupted(jni(), 0, kMostConstructorsAndProbes)
        : stack->Push(jni(), wrapper_.call_site);
    return top;
  }

  void RestoreStack(ShadowStack::Top top) const {
    const AgentCalls own;
    const Local thrown(jni(), jni()->ExceptionOccurred());
    if (thrown != nullptr) jni()->ExceptionClear();
    if (const ShadowStack* stack = ShadowStack::Current()) stack->Restore(jni(), top);
    if (thrown != nullptr) jni()->Throw(thrown);
  }

  void HoldArguments(ThreadContext& thread) {
    for (const uint32_t index : wrapper_.references) {
      jobject argument = Argument<jobject>(index);
      if (argument == nullptr) continue;
      const Hash hash = HashOf(parts().jvmti, argument);
      if (!parts().heap.IsAnnounced(hash))
        Heap::Session(parts().heap, jni(), thread.log()).Announce(argument);
      thread.native_frames().Hold(nullptr, hash);
    }
    // Native code may pass word to another thread, through a pipe for one.
    thread.log().Publish();
  }

  void LogOutcome(ThreadContext& thread) {
    const bool has_result = wrapper_.returns_reference && result() != nullptr;
    if ((!has_result && !wrapper_.rule.writes_arguments) || jni()->ExceptionCheck() != 0) return;
    const Birthplace birthplace = {wrapper_.location, Origin::kAllocated};
    Heap::Session session(parts().heap, jni(), thread.log());
    if (has_result) thread.native_frames().Hold(nullptr, session.Announce(result(), birthplace));
    if (!wrapper_.rule.writes_arguments) return;
    for (const uint32_t index : wrapper_.references) {
      jobject written = Argument<jobject>(index);
      if (written == nullptr) continue;
      // A class that is not the receiver only says whose rights apply.
      if (index > 0 && session.ClassOf(written).name == "java/lang/Class") continue;
      RescanWritten(session, written, birthplace);
    }
  }

  Wrapper& wrapper_;
  void* const result_;
  void** const arguments_;
};

void OnCall(ffi_cif* /*interface*/, void* result, void** arguments, void* wrapper) {
  WrappedCall(*static_cast<Wrapper*>(wrapper), result, arguments).Run();
}

}  // namespace

void* WrapNative(const NativeParts& parts, JNIEnv* jni, jmethodID method, void* function) {
  jvmtiEnv* jvmti = parts.jvmti;
  const MethodName name = MethodName::Of(jvmti, jni, method);
  parts.headers.Notice(name, function);
  if (name.owner == "java/lang/System" && name.name.ends_with("identityHashCode"))
    return IdentityHashCodeEntry();
  auto wrapper = std::make_unique<Wrapper>(parts, method, function, RuleFor(name, parts.vm));
  jint access = 0;
  Check(jvmti->GetMethodModifiers(method, &access), "GetMethodModifiers");
  if ((access & classfile::kAccStatic) == 0) wrapper->references.push_back(0);
  wrapper->types = {&ffi_type_pointer, &ffi_type_pointer};
  const auto descriptor = classfile::MethodDescriptor::Parse(name.descriptor);
  for (const std::string_view type : descriptor.parameters) {
    if (classfile::IsReference(type)) wrapper->references.push_back(wrapper->types.size() - 1);
    wrapper->types.push_back(FfiType(type));
  }
  wrapper->returns_reference = classfile::IsReference(descriptor.result);

  // The JDK's methods that see no objects make none either. Others may, through JNI.
  const bool is_plain = wrapper->references.empty() && !wrapper->returns_reference &&
                        (name.owner.starts_with("java/") || name.owner.starts_with("jdk/"));
  if (wrapper->rule.around == nullptr && (wrapper->rule.stays_unwrapped || is_plain))
    return function;

  void* code = nullptr;
  auto* closure = static_cast<ffi_closure*>(ffi_closure_alloc(sizeof(ffi_closure), &code));
  if (closure == nullptr ||
      ffi_prep_cif(&wrapper->interface, FFI_DEFAULT_ABI, wrapper->types.size(),
                   FfiType(descriptor.result), wrapper->types.data()) != FFI_OK ||
      ffi_prep_closure_loc(closure, &wrapper->interface, OnCall, wrapper.get(), code) != FFI_OK) {
    throw std::runtime_error("cannot wrap the native method " + name.name);
  }
  std::ignore = wrapper.release();
  return code;
}

}  // namespace qtrtrace::agent
