#include "recorder/hooks/natives/class_natives.h"

#include <string>

#include "libtrace/support/java_names.h"

namespace qtrtrace::agent {
namespace {

// Hidden classes do not pass through the class hook. Returns their new length, or 0 if unchanged.
jint RewriteHidden(NativeCall& call, jobject loader, jbyteArray& array, jint offset, jint length) {
  JNIEnv* jni = call.jni();
  return call.parts().guard.Run([&] {
    const AgentCalls own;
    if (array == nullptr || offset < 0 || length < 0 ||
        length > jni->GetArrayLength(array) - offset)
      return 0;
    std::string bytes(length, '\0');
    jni->GetByteArrayRegion(array, offset, length, reinterpret_cast<jbyte*>(bytes.data()));
    const auto rewritten = call.parts().class_hook.Rewrite(
        call.parts().jvmti, jni, loader,
        {.bytes = bytes, .name = "a hidden class", .is_hidden = true});
    if (!rewritten) return 0;
    const auto size = static_cast<jint>(rewritten->size());
    array = jni->NewByteArray(size);  // If this fails, so does the definition.
    if (array == nullptr) return 0;
    jni->SetByteArrayRegion(array, 0, size, reinterpret_cast<const jbyte*>(rewritten->data()));
    return size;
  });
}

}  // namespace

void DefineLookupClass(NativeCall& call) {
  constexpr jint kHidden = 2;
  constexpr jint kStrong = 4;
  jobject loader = call.Argument<jobject>(1);
  const jint flags = call.Argument<jint>(9);
  if ((flags & kHidden) != 0) {
    if (const jint length = RewriteHidden(call, loader, call.Argument<jbyteArray>(4),
                                          call.Argument<jint>(5), call.Argument<jint>(6))) {
      call.Argument<jint>(5) = 0;
      call.Argument<jint>(6) = length;
    }
  }
  if (call.jni()->ExceptionCheck() != 0) return;
  call.Proceed();
  AfterSuccess(call, [&](Heap::Session& session) {
    session.Announce(call.result());
    session.Pin(call.result(), call.Argument<jobject>(7));
    if ((flags & kHidden) != 0 && (flags & kStrong) != 0)
      session.PinToLoader(loader, call.result());
  });
}

// A class keeps its protection domain in a field that most JDKs hide.
void DefineClass(NativeCall& call) {
  const size_t name = call.parts().vm.jdk == 8 ? 1 : 2;
  const size_t domain = name + 4;
  call.parts().guard.Run([&] {
    const AgentCalls own;
    std::string source = CleanUtf8(TextOf(call.jni(), call.Argument<jstring>(domain + 1)));
    // What follows the scheme of a remote one may hold a password.
    if (const size_t end = source.find("://");
        end != source.npos && !source.substr(0, end).ends_with("file"))
      source.erase(end + 1);
    call.parts().probes.catalog.SetCodeSource(
        CleanUtf8(TextOf(call.jni(), call.Argument<jstring>(name))), std::move(source));
  });
  call.Proceed();
  AfterSuccess(call, [&](Heap::Session& session) {
    session.Pin(call.result(), call.Argument<jobject>(domain));
  });
}

void DefineAnonymousClass(NativeCall& call) {
  JNIEnv* jni = call.jni();
  auto& bytes = call.Argument<jbyteArray>(2);
  jobject loader = nullptr;
  call.parts().jvmti->GetClassLoader(call.Argument<jclass>(1), &loader);
  if (bytes != nullptr) RewriteHidden(call, loader, bytes, 0, jni->GetArrayLength(bytes));
  if (jni->ExceptionCheck() != 0) return;
  call.Proceed();
  AfterSuccess(call, [&](Heap::Session& session) {
    jobject patches = call.Argument<jobject>(3);
    if (patches == nullptr) return;
    session.ForEachSlot(patches, session.ClassOf(patches), [&](uint32_t /*index*/, jobject patch) {
      session.Pin(call.result(), patch);
    });
  });
}

void SetSigners(NativeCall& call) {
  call.Proceed();
  AfterSuccess(call, [&](Heap::Session& session) {
    session.Pin(call.Argument<jobject>(0), call.Argument<jobject>(1));
  });
}

void DefineModule(NativeCall& call) {
  call.Proceed();
  AfterSuccess(call, [&](Heap::Session& session) {
    jobject module = call.Argument<jobject>(1);
    const FieldInfo* loader =
        session.ClassOf(module).FindField("loader", "Ljava/lang/ClassLoader;");
    session.PinToLoader(Local(call.jni(), call.jni()->GetObjectField(module, loader->id)), module);
  });
}

}  // namespace qtrtrace::agent
