/* The native half of Classifier.java. */
#include "net.h"

#include <jni.h>
#include <string.h>

#define METHOD(Result, name) JNIEXPORT Result JNICALL Java_example_Classifier_##name

static void refuse(JNIEnv* env, const char* message) {
  (*env)->ThrowNew(env, (*env)->FindClass(env, "java/lang/IllegalArgumentException"), message);
}

METHOD(jlong, create)(JNIEnv* env, jclass type, jint threads) {
  net_context* context;
  const int status = net_create(&context, threads, NULL);
  if (status != net_SUCCESS)
    refuse(env, net_error_string(status));
  return (intptr_t)context;
}

METHOD(void, destroy)(JNIEnv* env, jclass type, jlong context) {
  net_destroy((net_context*)(intptr_t)context);
}

METHOD(jfloatArray, run)
(JNIEnv* env, jclass type, jlong context, jobject y, jobject u, jobject v, jint width, jint height,
 jint rowStride, jint chromaRowStride, jint chromaPixelStride, jint rotation) {
  const net_picture picture = {.format = net_FORMAT_YUV_420_888,
                               .width = width,
                               .height = height,
                               .planes = {(*env)->GetDirectBufferAddress(env, y),
                                          (*env)->GetDirectBufferAddress(env, u),
                                          (*env)->GetDirectBufferAddress(env, v)},
                               .row_strides = {rowStride, chromaRowStride, chromaRowStride},
                               .chroma_pixel_stride = chromaPixelStride,
                               .yuv_encoding = net_YUV_BT601_FULL,
                               .rotation = rotation};
  float probabilities[net_CLASSES];
  const int status =
      net_classify_picture((net_context*)(intptr_t)context, &picture, probabilities, NULL);
  if (status != net_SUCCESS) {
    refuse(env, net_error_string(status));
    return NULL;
  }
  jfloatArray result = (*env)->NewFloatArray(env, net_CLASSES);
  if (result)
    (*env)->SetFloatArrayRegion(env, result, 0, net_CLASSES, probabilities);
  return result;
}

/* As bytes, since NewStringUTF takes a modified UTF-8 that spells emoji otherwise. */
METHOD(jbyteArray, labelBytes)(JNIEnv* env, jclass type, jint index) {
  const char* label = net_label(index);
  if (!label) {
    refuse(env, "there is no class with this index");
    return NULL;
  }
  const jsize length = (jsize)strlen(label);
  jbyteArray result = (*env)->NewByteArray(env, length);
  if (result)
    (*env)->SetByteArrayRegion(env, result, 0, length, (const jbyte*)label);
  return result;
}
