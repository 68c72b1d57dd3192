#pragma once

// The C++ part of CUDA's runtime.

#include "cuda_runtime_api.h"
#include "device.h"

struct cudaFuncAttributes {
  int ptxVersion, binaryVersion;
};

enum cudaLaunchAttributeID { cudaLaunchAttributeProgrammaticStreamSerialization = 6 };

struct cudaLaunchAttribute {
  cudaLaunchAttributeID id;
  struct {
    int programmaticStreamSerializationAllowed;
  } val;
};

struct cudaLaunchConfig_t {
  dim3 gridDim, blockDim;
  size_t dynamicSmemBytes;
  cudaStream_t stream;
  cudaLaunchAttribute* attrs;
  unsigned numAttrs;
};

// As in `sm_90`. The `nvcc` script defines it.
#ifndef EMULATION_ARCHITECTURE
#define EMULATION_ARCHITECTURE 75
#endif

namespace emulation {

struct Kernel {
  void (*function)();
  void (*invoke)(void (*function)(), const void* const* operands);
  int architecture;
};

template <class... Pointees>
struct Invoker {
  static void invoke(void (*function)(), const void* const* operands) {
    // Braces, unlike a call, evaluate from left to right.
    Invoker{function, static_cast<Pointees*>(const_cast<void*>(*operands++))...};
  }
  Invoker(void (*function)(), Pointees*... operands) {
    reinterpret_cast<void (*)(Pointees*...)>(function)(operands...);
  }
};

cudaError_t launch(const cudaLaunchConfig_t& config, const Kernel& kernel,
                   const void* const* pointers, size_t count);

cudaError_t describeKernel(cudaFuncAttributes* attributes, int architecture);

} // namespace emulation

static inline cudaError_t cudaFuncGetAttributes(cudaFuncAttributes* attributes, const void*) {
  return emulation::describeKernel(attributes, EMULATION_ARCHITECTURE);
}

/// Kernels may take only pointers.
template <class... Pointees, class... Arguments>
cudaError_t cudaLaunchKernelEx(const cudaLaunchConfig_t* config, void (*kernel)(Pointees*...),
                               Arguments... arguments) {
  const void* pointers[] = {static_cast<Pointees*>(arguments)..., nullptr};
  return emulation::launch(*config,
                           {reinterpret_cast<void (*)()>(kernel),
                            emulation::Invoker<Pointees...>::invoke, EMULATION_ARCHITECTURE},
                           pointers, sizeof...(arguments));
}
