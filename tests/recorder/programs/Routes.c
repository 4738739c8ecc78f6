#include <jni.h>

JNIEXPORT jobject JNICALL Java_Routes_viaJni(JNIEnv* env, jclass self, jclass constructed,
                                             jclass allocated) {
  (*env)->NewObject(env, constructed, (*env)->GetMethodID(env, constructed, "<init>", "()V"));
  (*env)->NewFloatArray(env, 3);
  (*env)->NewStringUTF(env, "unreturned");
  return (*env)->NewObjectArray(env, 2, allocated, (*env)->AllocObject(env, allocated));
}
