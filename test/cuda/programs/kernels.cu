// Small kernels, sound and unsound, that test the emulation itself. The argument names one.

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_runtime.h>

#include <cstdint>
#include <cstdio>
#include <cstring>

constexpr int blocks = 2, threads = 128, count = blocks * threads;

__device__ int place() { return blockIdx.x * threads + threadIdx.x; }

__global__ void sums(float* values) {
  __shared__ __align__(16) float ofWarps[4];
  float sum = values[place()];
  for (int mask = 16; mask > 0; mask /= 2)
    sum += __shfl_xor_sync(0xffffffff, sum, mask);
  ofWarps[threadIdx.x / 32] = sum;
  const int anyIs200 = __syncthreads_or(place() == 200);
  values[place()] = ofWarps[0] + ofWarps[1] + ofWarps[2] + ofWarps[3] + anyIs200;
}

/// It lacks a barrier, which does no harm if threads run in order.
__global__ void race(float* values) {
  __shared__ __align__(16) float first[1];
  if (threadIdx.x == 0)
    first[0] = 5;
  values[place()] = first[0];
}

__global__ void staleShared(float* values) {
  __shared__ __align__(16) float own[threads];
  values[place()] = own[threadIdx.x];
  own[threadIdx.x] = 1;
}

__global__ void pastGlobal(float* values) { values[place() + 1] = 0; }

__global__ void pastShared(float* values) {
  __shared__ __align__(16) float tile[threads];
  values[place()] = tile[threadIdx.x + 1];
}

struct __align__(16) Four {
  float lanes[4];
};

__global__ void misaligned(float* values) {
  Four four;
  four = *reinterpret_cast<Four*>(values + 1);
  values[0] = four.lanes[0];
}

__global__ void earlyExit(float*) {
  if (threadIdx.x < 100)
    __syncthreads();
}

__global__ void twoBarriers(float*) {
  if (threadIdx.x < 64)
    __syncthreads();
  else
    __syncthreads();
}

__global__ void halfShuffle(float* values) {
  if (threadIdx.x % 32 < 16)
    values[place()] = __shfl_xor_sync(0xffffffff, 1.0F, 1);
}

template <class Half>
__global__ void rounded(float* values) {
  values[place()] = static_cast<float>(Half(2048 + values[place()]));
}

struct Case {
  const char* name;
  void (*kernel)(float*);
};
const Case cases[] = {{"sums", sums},
                      {"race", race},
                      {"stale-shared", staleShared},
                      {"past-global", pastGlobal},
                      {"past-shared", pastShared},
                      {"misaligned", misaligned},
                      {"early-exit", earlyExit},
                      {"two-barriers", twoBarriers},
                      {"half-shuffle", halfShuffle},
                      {"fp16", rounded<__half>},
                      {"bf16", rounded<__nv_bfloat16>}};

/// Prints what the kernel makes of 0, 1, 2 and so on. `mistake` names one of the host's.
void run(void (*kernel)(float*), const char* mistake) {
  const auto makes = [&](const char* name) { return std::strcmp(mistake, name) == 0; };
  float host[count], *device = nullptr;
  for (int i = 0; i < count; ++i)
    host[i] = i;
  cudaLaunchConfig_t config = {dim3(blocks), dim3(makes("large-block") ? 1025 : threads)};
  cudaMalloc(reinterpret_cast<void**>(&device), sizeof host);
  cudaStreamCreateWithFlags(&config.stream, cudaStreamNonBlocking);
  if (!makes("no-upload"))
    cudaMemcpyAsync(device, host, sizeof host,
                    makes("wrong-kind") ? cudaMemcpyDeviceToHost : cudaMemcpyHostToDevice,
                    config.stream);
  cudaLaunchKernelEx(&config, kernel, makes("host-operand") ? host : device);
  cudaMemcpyAsync(host, device, sizeof host, cudaMemcpyDeviceToHost, config.stream);
  if (!makes("no-wait"))
    cudaStreamSynchronize(config.stream);
  if (makes("host-read"))
    host[0] = device[0];
  for (const float value : host)
    std::printf("%g ", value);
  std::printf("\n");
  if (const cudaError_t error = cudaGetLastError())
    std::fprintf(stderr, "%s\n", cudaGetErrorString(error));
  cudaFree(device);
  if (!makes("leak"))
    cudaStreamDestroy(config.stream);
}

int main(int argc, char** argv) {
  for (const Case& known : cases)
    for (int context = 0; context < 2 && std::strcmp(known.name, argv[1]) == 0; ++context)
      run(known.kernel, argc > 2 ? argv[2] : "");
}
