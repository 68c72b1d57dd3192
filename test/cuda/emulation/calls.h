#pragma once

// What all the runtime's calls have in common.

#include "cuda_runtime_api.h"

#include <functional>

namespace emulation {

using Body = std::function<cudaError_t()>;

/// Runs `body` under one lock and keeps its error, unless there is no GPU or the call is to fail.
cudaError_t call(const char* name, const Body& body);

/// For calls that wait or release: they do so even when made to fail, or nothing could clean up.
cudaError_t closingCall(const char* name, const Body& body);

int currentDevice();

/// As in `sm_90`: $EMULATION_DEVICE's, or else newer than any.
int deviceArchitecture();

template <class Resource>
cudaError_t create(Resource** handle, Resource resource) {
  *handle = new Resource(std::move(resource));
  ++emulationLedger.liveResources;
  return cudaSuccess;
}

template <class Resource>
cudaError_t destroy(Resource* handle) {
  if (handle == nullptr)
    return cudaErrorInvalidResourceHandle;
  delete handle;
  --emulationLedger.liveResources;
  return cudaSuccess;
}

} // namespace emulation
