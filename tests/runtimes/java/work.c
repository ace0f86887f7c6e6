// The native half of Work.java: it spins, and then calls back.
#include <jni.h>
#include <stdint.h>

__attribute__((noipa)) static uint64_t native_spin(uint64_t state) {
  for (int i = 0; i < 20000; ++i) state = state * 6364136223846793005u + (state >> 7);
  return state;
}

JNIEXPORT jlong JNICALL Java_Work_down(JNIEnv* env, jclass work, jlong state) {
  const jmethodID up = (*env)->GetStaticMethodID(env, work, "up", "(J)J");
  return (*env)->CallStaticLongMethod(env, work, up, (jlong)native_spin(state)) ^ 1;
}
