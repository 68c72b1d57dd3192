#pragma once

// The part of CUDA's runtime that Graft's libraries and their tests call, with CUDA's numbers.

#include <stddef.h>

#ifdef __cplusplus
#define EMULATION_DEFAULT(value) = value
extern "C" {
#else
#define EMULATION_DEFAULT(value)
#endif

#define CUDART_VERSION 13000

#define EMULATION_ERRORS(ROW)                                                                      \
  ROW(cudaSuccess, 0)                                                                              \
  ROW(cudaErrorInvalidValue, 1)                                                                    \
  ROW(cudaErrorMemoryAllocation, 2)                                                                \
  ROW(cudaErrorInvalidConfiguration, 9)                                                            \
  ROW(cudaErrorStubLibrary, 34)                                                                    \
  ROW(cudaErrorInsufficientDriver, 35)                                                             \
  ROW(cudaErrorInvalidDeviceFunction, 98)                                                          \
  ROW(cudaErrorNoDevice, 100)                                                                      \
  ROW(cudaErrorInvalidDevice, 101)                                                                 \
  ROW(cudaErrorNoKernelImageForDevice, 209)                                                        \
  ROW(cudaErrorInvalidResourceHandle, 400)                                                         \
  ROW(cudaErrorIllegalState, 401)                                                                  \
  ROW(cudaErrorNotReady, 600)                                                                      \
  ROW(cudaErrorStreamCaptureUnsupported, 900)                                                      \
  ROW(cudaErrorStreamCaptureInvalidated, 901)                                                      \
  ROW(cudaErrorStreamCaptureIsolation, 905)                                                        \
  ROW(cudaErrorGraphExecUpdateFailure, 910)                                                        \
  ROW(cudaErrorUnknown, 999)

#define EMULATION_ENUMERATOR(name, code) name = (code),
typedef enum cudaError { EMULATION_ERRORS(EMULATION_ENUMERATOR) } cudaError_t;

enum cudaMemcpyKind {
  cudaMemcpyHostToHost,
  cudaMemcpyHostToDevice,
  cudaMemcpyDeviceToHost,
  cudaMemcpyDeviceToDevice
};
enum cudaStreamCaptureMode { cudaStreamCaptureModeGlobal, cudaStreamCaptureModeThreadLocal };
enum cudaStreamCaptureStatus {
  cudaStreamCaptureStatusNone,
  cudaStreamCaptureStatusActive,
  cudaStreamCaptureStatusInvalidated
};
enum { cudaStreamDefault, cudaStreamNonBlocking };
enum { cudaEventDefault, cudaEventDisableTiming = 2 };

typedef struct CUstream_st* cudaStream_t;
typedef struct CUevent_st* cudaEvent_t;
typedef struct CUgraph_st* cudaGraph_t;
typedef struct CUgraphExec_st* cudaGraphExec_t;
typedef struct {
  int result;
} cudaGraphExecUpdateResultInfo;

cudaError_t cudaGetLastError(void);
const char* cudaGetErrorString(cudaError_t error);
cudaError_t cudaRuntimeGetVersion(int* version);
cudaError_t cudaDriverGetVersion(int* version);
cudaError_t cudaGetDeviceCount(int* count);
cudaError_t cudaGetDevice(int* device);
cudaError_t cudaSetDevice(int device);
cudaError_t cudaDeviceSynchronize(void);

cudaError_t cudaMalloc(void** pointer, size_t bytes);
cudaError_t cudaFree(void* pointer);
cudaError_t cudaMemcpy(void* to, const void* from, size_t bytes, enum cudaMemcpyKind kind);
cudaError_t cudaMemcpyAsync(void* to, const void* from, size_t bytes, enum cudaMemcpyKind kind,
                            cudaStream_t stream);
cudaError_t cudaMemsetAsync(void* to, int byte, size_t bytes, cudaStream_t stream);

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags);
cudaError_t cudaStreamDestroy(cudaStream_t stream);
cudaError_t cudaStreamSynchronize(cudaStream_t stream);
cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event,
                                unsigned flags EMULATION_DEFAULT(0));

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags);
cudaError_t cudaEventDestroy(cudaEvent_t event);
cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream);
cudaError_t cudaEventSynchronize(cudaEvent_t event);
cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t stop);

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, enum cudaStreamCaptureMode mode);
cudaError_t cudaStreamIsCapturing(cudaStream_t stream, enum cudaStreamCaptureStatus* status);
cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph);
cudaError_t cudaGraphDestroy(cudaGraph_t graph);
cudaError_t cudaGraphInstantiate(cudaGraphExec_t* instance, cudaGraph_t graph,
                                 unsigned long long flags EMULATION_DEFAULT(0));
cudaError_t cudaGraphExecUpdate(cudaGraphExec_t instance, cudaGraph_t graph,
                                cudaGraphExecUpdateResultInfo* result);
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t instance);
cudaError_t cudaGraphLaunch(cudaGraphExec_t instance, cudaStream_t stream);

/// Not CUDA's: what tests observe and control.
extern struct EmulationLedger {
  long calls;
  long failingCall;       ///< The call that brings `calls` to this fails. $EMULATION_FAILING_CALL.
  const char* failedCall; ///< Its name, once it has.
  long liveResources;     ///< Allocations, streams, events and graphs.
  long allocations, uploadedBytes, graphLaunches, graphInstances;
  long kernelLaunches;    ///< Outside any capture.
  long dependentLaunches; ///< Captured or not.
} emulationLedger;

#ifdef __cplusplus
}
#endif
