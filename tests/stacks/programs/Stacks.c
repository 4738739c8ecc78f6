#include <jni.h>

// Native code catches what a constructor throws, and goes on to call the program.
JNIEXPORT void JNICALL Java_Stacks_callMakeAndFail(JNIEnv* jni, jclass stacks) {
  jclass failing = (*jni)->FindClass(jni, "Stacks$FailingTwice");
  (*jni)->NewObject(jni, failing, (*jni)->GetMethodID(jni, failing, "<init>", "()V"));
  (*jni)->ExceptionClear(jni);
  jmethodID make = (*jni)->GetStaticMethodID(jni, stacks, "make", "()Ljava/lang/Object;");
  (*jni)->CallStaticObjectMethod(jni, stacks, make);
}
