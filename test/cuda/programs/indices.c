// An index out of range is a status, on any target, and spoils no later call.

#include "model.h"

#include <assert.h>
#include <string.h>

#ifdef model_ERROR_CUDA
#include <cuda_runtime_api.h>

static int statusOnDevice(model_context* context, const int64_t* indices) {
  void *from, *to;
  assert(cudaMalloc(&from, model_run_indices_BYTES) == cudaSuccess);
  assert(cudaMalloc(&to, model_run_found_BYTES) == cudaSuccess);
  assert(cudaMemcpyAsync(from, indices, model_run_indices_BYTES, cudaMemcpyHostToDevice, NULL) ==
         cudaSuccess);
  assert(model_run_device(context, from, to, NULL) == model_SUCCESS);
  int status = model_index_status(context);
  cudaFree(from);
  cudaFree(to);
  return status;
}
#endif

int main(void) {
  const int64_t good[] = {3, -4, 1}, bad[][3] = {{0, 4, 0}, {0, 0, -5}, {INT64_MIN, 0, 0}};
  float found[3];
  model_context* context;
  assert(model_create(&context, 2, NULL) == model_SUCCESS);
  for (int i = 0; i < 3; ++i) {
    assert(model_run(context, bad[i], found) == model_ERROR_INDEX);
    assert(model_run(context, good, found) == model_SUCCESS);
    assert(found[0] == 13 && found[1] == 10 && found[2] == 11);
#ifdef model_ERROR_CUDA
    assert(statusOnDevice(context, bad[i]) == model_ERROR_INDEX);
    assert(statusOnDevice(context, good) == model_SUCCESS);
#endif
  }
  assert(strstr(model_error_string(model_ERROR_INDEX), "out of range"));
  model_destroy(context);
  return 0;
}
