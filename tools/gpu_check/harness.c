// Drives a library named `model` through device pointers.
//   harness values PICTURES LOGITS   runs each batch in the file
//   harness time PICTURES SECONDS    prints a call's milliseconds, once for each group of calls
//   harness profile PICTURES CALLS   prints each step's nanoseconds, a line for each call

#include "model.h"

#include <cuda_runtime_api.h>

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { callsPerGroup = 20, leastGroups = 5 }; // As in peer.py.

static float image[model_run_image_ELEMENTS], logits[model_run_logits_ELEMENTS];
static void *deviceImage, *deviceLogits;
static model_context* context;
static cudaStream_t stream;

static void require(int condition, const char* problem) {
  if (!condition) {
    fprintf(stderr, "%s\n", problem);
    exit(1);
  }
}

static void checkCuda(cudaError_t error) {
  require(error == cudaSuccess, cudaGetErrorString(error));
}

static void checkModel(int status) { require(status == 0, model_error_string(status)); }

static void run(void) { checkModel(model_run_device(context, deviceImage, deviceLogits, stream)); }

static int uploadNextBatch(FILE* pictures) {
  if (fread(image, sizeof image, 1, pictures) != 1)
    return 0;
  checkCuda(cudaMemcpyAsync(deviceImage, image, sizeof image, cudaMemcpyHostToDevice, stream));
  return 1;
}

static void writeValues(FILE* pictures, const char* path) {
  FILE* results = fopen(path, "wb");
  require(results != NULL, "the results cannot be written");
  do {
    checkCuda(cudaMemsetAsync(deviceLogits, 0xff, sizeof logits, stream)); // NaN, if not written.
    run();
    checkCuda(cudaMemcpyAsync(logits, deviceLogits, sizeof logits, cudaMemcpyDeviceToHost, stream));
    checkCuda(cudaStreamSynchronize(stream));
    fwrite(logits, sizeof logits, 1, results);
  } while (uploadNextBatch(pictures));
  require(fclose(results) == 0, "the results cannot be written");
}

static void printTimes(double seconds) {
  cudaEvent_t start = NULL, stop = NULL;
  checkCuda(cudaEventCreateWithFlags(&start, cudaEventDefault));
  checkCuda(cudaEventCreateWithFlags(&stop, cudaEventDefault));
  for (int group = 0; group < leastGroups || seconds > 0; ++group) {
    float milliseconds = 0;
    checkCuda(cudaEventRecord(start, stream));
    for (int call = 0; call < callsPerGroup; ++call)
      run();
    checkCuda(cudaEventRecord(stop, stream));
    checkCuda(cudaEventSynchronize(stop));
    checkCuda(cudaEventElapsedTime(&milliseconds, start, stop));
    printf("%g\n", milliseconds / callsPerGroup);
    seconds -= milliseconds / 1e3;
  }
  checkCuda(cudaEventDestroy(start));
  checkCuda(cudaEventDestroy(stop));
}

static void printProfiles(int calls) {
  void* arguments[] = {image, logits};
  uint64_t nanoseconds[model_run_STEPS];
  while (calls-- > 0) {
    checkModel(model_profile(context, model_run_ENTRY, arguments, nanoseconds));
    for (int step = 0; step < model_run_STEPS; ++step)
      printf("%llu ", (unsigned long long)nanoseconds[step]);
    putchar('\n');
  }
}

int main(int argc, char** argv) {
  require(argc == 4, "usage: harness values|time|profile PICTURES LOGITS|SECONDS|CALLS");
  checkModel(model_create(&context, 1, NULL));
  checkCuda(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
  checkCuda(cudaMalloc(&deviceImage, sizeof image));
  checkCuda(cudaMalloc(&deviceLogits, sizeof logits));
  FILE* pictures = fopen(argv[2], "rb");
  require(pictures != NULL && uploadNextBatch(pictures), "the pictures cannot be read");

  if (strcmp(argv[1], "values") == 0)
    writeValues(pictures, argv[3]);
  else if (strcmp(argv[1], "time") == 0)
    printTimes(atof(argv[3]));
  else
    printProfiles(atoi(argv[3]));

  fclose(pictures);
  model_destroy(context);
  checkCuda(cudaFree(deviceImage));
  checkCuda(cudaFree(deviceLogits));
  checkCuda(cudaStreamDestroy(stream));
  return 0;
}
