#pragma once

/// The statuses that a CUDA library has besides GRAFT_STATUSES. Any other failure of CUDA's is
/// ERROR_CUDA plus its `cudaError_t`, so a status alone is enough to get CUDA's own text.
#define GRAFT_CUDA_STATUSES(ROW)                                                                   \
  ROW(ERROR_NO_DRIVER, 8, "there is no NVIDIA driver, or it is too old for this CUDA runtime")     \
  ROW(ERROR_NO_GPU, 9, "the NVIDIA driver finds no GPU")                                           \
  ROW(ERROR_GPU_TOO_OLD, 10, "the GPU is older than the library's CUDA architecture")              \
  ROW(ERROR_CUDA, 1000, "a CUDA call failed")

#define GRAFT_ENUMERATOR(name, code, text) GRAFT_##name = (code),
enum GraftCudaStatus { GRAFT_CUDA_STATUSES(GRAFT_ENUMERATOR) };
#undef GRAFT_ENUMERATOR
