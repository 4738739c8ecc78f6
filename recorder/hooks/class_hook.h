#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include "recorder/heap/code_store.h"
#include "recorder/instrument/class_rewriter.h"
#include "recorder/jvm/jvm.h"
#include "recorder/log/guard.h"

namespace qtrtrace::agent {

// Has every class rewritten as the JVM loads or redefines it. Thread-safe.
class ClassHook {
 public:
  ClassHook(JavaVM* java_vm, Guard& guard, const instrument::ClassRewriter& rewriter,
            CodeStore& code, std::function<std::string()> probe_class)
      : java_vm_(java_vm),
        guard_(guard),
        rewriter_(rewriter),
        code_(code),
        probe_class_(std::move(probe_class)) {}

  // Sets the environment's callbacks to these and the hook, and takes its local storage. It must be
  // able to retransform classes, which puts it after the agents that cannot.
  void Install(jvmtiEnv* jvmti, jvmtiEventCallbacks callbacks);

  // Agents see a class in the order of their environments. This takes a new one, so that the code
  // that an agent loaded in the meantime adds gets its probes too.
  void MoveLast();

  // Fills in what `input` says of the loader. Returns nothing if the class stays as it is.
  std::optional<std::string> Rewrite(jvmtiEnv* jvmti, JNIEnv* jni, jobject loader,
                                     instrument::ClassRewriter::Input input);

 private:
  static void JNICALL OnClassFileLoad(jvmtiEnv* jvmti, JNIEnv* jni, jclass redefined,
                                      jobject loader, const char* name, jobject domain, jint length,
                                      const unsigned char* bytes, jint* new_length,
                                      unsigned char** new_bytes);

  JavaVM* const java_vm_;
  Guard& guard_;
  const instrument::ClassRewriter rewriter_;
  CodeStore& code_;
  // Whatever other agents make of it, the JVM gets these bytes.
  const std::function<std::string()> probe_class_;
  std::atomic<jvmtiEnv*> environment_ = nullptr;  // The others that it was installed in are idle.
};

}  // namespace qtrtrace::agent
