#include "calls.h"
#include "streams.h"

#include <algorithm>

using namespace emulation;

struct CUgraphExec_st {
  std::vector<Work> steps;
};

cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return closingCall(__func__, [&] { return destroy(graph); });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* instance, cudaGraph_t graph, unsigned long long) {
  return call(__func__, [&] {
    ++emulationLedger.graphInstances;
    return create(instance, {graph->steps});
  });
}

cudaError_t cudaGraphExecUpdate(cudaGraphExec_t instance, cudaGraph_t graph,
                                cudaGraphExecUpdateResultInfo* result) {
  return call(__func__, [&] {
    const bool sameShape =
        std::ranges::equal(instance->steps, graph->steps, {}, &Work::isKernel, &Work::isKernel);
    result->result = sameShape ? 0 : 2;
    if (!sameShape)
      return cudaErrorGraphExecUpdateFailure;
    instance->steps = graph->steps;
    return cudaSuccess;
  });
}

cudaError_t cudaGraphExecDestroy(cudaGraphExec_t instance) {
  return closingCall(__func__, [&] { return destroy(instance); });
}

cudaError_t cudaGraphLaunch(cudaGraphExec_t instance, cudaStream_t stream) {
  return call(__func__, [&] {
    if (isCapturing(stream))
      return invalidateCapture(stream);
    ++emulationLedger.graphLaunches;
    // A copy, since a later update or destruction leaves this launch as it is.
    return submit(stream, {[steps = instance->steps] {
                    for (const Work& step : steps)
                      step.run();
                  }});
  });
}
