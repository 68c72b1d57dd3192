// Runs five samples, which make three parts, with an index out of range in each place in turn.

#include "model.h"

#include <cuda_runtime_api.h>

enum { Count = 5 };

int main(void) {
  model_context* context = NULL;
  void *indices = NULL, *y = NULL;
  int failed = model_create(&context, 1, NULL) || cudaMalloc(&indices, Count * sizeof(int32_t)) ||
               cudaMalloc(&y, Count * sizeof(float));
  for (int bad = 0; bad <= Count && !failed; ++bad) {
    int32_t given[Count + 1] = {0};
    float results[Count];
    given[bad] = 3;
    const int wanted = bad < Count ? model_ERROR_INDEX : model_SUCCESS;
    cudaMemcpy(indices, given, Count * sizeof(int32_t), cudaMemcpyHostToDevice);
    const int queued = model_run_batch_device(context, Count, indices, y, NULL);
    failed = (queued ? queued : model_index_status(context)) != wanted ||
             model_run_batch(context, Count, given, results) != wanted;
  }
  model_destroy(context);
  return cudaFree(indices) || cudaFree(y) || failed;
}
