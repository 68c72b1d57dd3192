#include "calls.h"
#include "cuda_runtime.h"
#include "device_memory.h"
#include "fail.h"
#include "grid.h"
#include "streams.h"

namespace emulation {
namespace {

bool withinLimits(dim3 grid, dim3 block) {
  const auto within = [](unsigned size, unsigned limit) { return size >= 1 && size <= limit; };
  return within(grid.x, 0x7fffffff) && within(grid.y, 65535) && within(grid.z, 65535) &&
         within(block.x, maxThreads) && within(block.y, maxThreads) && within(block.z, 64) &&
         within(block.x * block.y * block.z, maxThreads);
}

cudaError_t loadKernel(int architecture) {
  return deviceArchitecture() < architecture ? cudaErrorNoKernelImageForDevice : cudaSuccess;
}

} // namespace

cudaError_t launch(const cudaLaunchConfig_t& config, const Kernel& kernel,
                   const void* const* pointers, size_t count) {
  return call("cudaLaunchKernelEx", [&] {
    if (!withinLimits(config.gridDim, config.blockDim) || config.dynamicSmemBytes != 0)
      return cudaErrorInvalidConfiguration;
    if (!isOnCurrentDevice(config.stream))
      return cudaErrorInvalidResourceHandle;
    if (const cudaError_t error = loadKernel(kernel.architecture))
      return error;
    emulationLedger.kernelLaunches += isCapturing(config.stream) ? 0 : 1;
    emulationLedger.dependentLaunches += config.numAttrs;
    const auto run = [=, operands = std::vector(pointers, pointers + count)] {
      for (size_t index = 0; index < count; ++index)
        if (!isDeviceMemory(operands[index], 0))
          fail("operand %zu of a kernel is not device memory", index);
      const DeviceAccess access;
      runGrid(config.gridDim, config.blockDim,
              [&] { kernel.invoke(kernel.function, operands.data()); });
    };
    return submit(config.stream, {run, true});
  });
}

cudaError_t describeKernel(cudaFuncAttributes* attributes, int architecture) {
  return call("cudaFuncGetAttributes", [&] {
    *attributes = {architecture, architecture};
    return loadKernel(architecture);
  });
}

} // namespace emulation
