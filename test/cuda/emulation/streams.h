#pragma once

// Work on a stream runs as late as CUDA allows: only when the host waits for it, or for something
// that follows it. A missing wait therefore gives wrong values.

#include "cuda_runtime_api.h"

#include <functional>
#include <vector>

namespace emulation {

struct Work {
  std::function<void()> run;
  bool isKernel = false;
};

/// Queues `work`, or adds it to the stream's capture.
cudaError_t submit(cudaStream_t stream, Work work);

void finishStream(cudaStream_t stream);
void finishEverything();

bool isCapturing(cudaStream_t stream);
bool isOnCurrentDevice(cudaStream_t stream);

/// Spoils the capture on `stream`, because of a call that it does not allow.
cudaError_t invalidateCapture(cudaStream_t stream,
                              cudaError_t error = cudaErrorStreamCaptureUnsupported);

/// For calls that no capture begun by this thread allows. Succeeds if there is none.
cudaError_t forbidInCapture();

} // namespace emulation

struct CUgraph_st {
  std::vector<emulation::Work> steps;
};
