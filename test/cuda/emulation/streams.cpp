#include "streams.h"

#include "calls.h"
#include "fail.h"

#include <algorithm>
#include <chrono>
#include <list>
#include <memory>
#include <set>
#include <utility>

using namespace emulation;

namespace {

struct Task {
  std::function<void()> run;
  std::vector<std::shared_ptr<Task>> after;
  bool wanted = false;
  std::chrono::steady_clock::time_point finished;

  bool isDone() const { return finished.time_since_epoch().count() != 0; }
};

} // namespace

struct CUstream_st {
  int device = 0;
  bool blocking = false; ///< It and the default stream wait for each other.
  std::shared_ptr<Task> last;
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  CUgraph_st captured;
};

struct CUevent_st {
  int device;
  bool timed;
  std::shared_ptr<Task> recorded;
};

namespace {

std::list<std::shared_ptr<Task>> pending; ///< In the order of submission.
CUstream_st defaultStream;
std::set<cudaStream_t> blockingStreams;
thread_local std::set<cudaStream_t> ownCaptures;

CUstream_st& resolve(cudaStream_t stream) { return stream != nullptr ? *stream : defaultStream; }

std::shared_ptr<Task> enqueue(cudaStream_t handle, std::function<void()> run,
                              std::shared_ptr<Task> awaited = nullptr) {
  CUstream_st& stream = resolve(handle);
  auto task = std::make_shared<Task>(Task{std::move(run), {stream.last, std::move(awaited)}});
  if (stream.blocking)
    task->after.push_back(defaultStream.last);
  if (handle == nullptr)
    for (cudaStream_t other : blockingStreams)
      task->after.push_back(other->last);
  std::erase(task->after, nullptr);
  pending.push_back(task);
  return stream.last = task;
}

void finish(const std::shared_ptr<Task>& goal) {
  if (!goal)
    return;
  goal->wanted = true;
  std::for_each(pending.rbegin(), pending.rend(), [](const auto& task) {
    for (const auto& earlier : task->after)
      earlier->wanted |= task->wanted;
  });
  for (const auto& task : pending)
    if (task->wanted) {
      if (task->run)
        task->run();
      *task = {.wanted = true, .finished = std::chrono::steady_clock::now()};
    }
  pending.remove_if([](const auto& task) { return task->isDone(); });
}

} // namespace

namespace emulation {

cudaError_t submit(cudaStream_t handle, Work work) {
  CUstream_st& stream = resolve(handle);
  if (stream.capture == cudaStreamCaptureStatusInvalidated)
    return cudaErrorStreamCaptureInvalidated;
  if (stream.capture == cudaStreamCaptureStatusActive)
    stream.captured.steps.push_back(std::move(work));
  else
    enqueue(handle, std::move(work.run));
  return cudaSuccess;
}

void finishStream(cudaStream_t stream) { finish(enqueue(stream, nullptr)); }

void finishEverything() {
  // The latest first, which reverses any two that nothing orders.
  while (!pending.empty())
    finish(std::shared_ptr(pending.back()));
}

bool isCapturing(cudaStream_t stream) {
  return resolve(stream).capture != cudaStreamCaptureStatusNone;
}

bool isOnCurrentDevice(cudaStream_t stream) {
  return stream == nullptr || stream->device == currentDevice();
}

cudaError_t invalidateCapture(cudaStream_t stream, cudaError_t error) {
  stream->capture = cudaStreamCaptureStatusInvalidated;
  return error;
}

cudaError_t forbidInCapture() {
  cudaError_t error = cudaSuccess;
  for (cudaStream_t stream : ownCaptures)
    error = invalidateCapture(stream);
  return error;
}

} // namespace emulation

cudaError_t cudaDeviceSynchronize() {
  return closingCall(__func__, [] {
    finishEverything();
    return forbidInCapture();
  });
}

cudaError_t cudaStreamCreateWithFlags(cudaStream_t* stream, unsigned flags) {
  return call(__func__, [&] {
    create(stream, {.device = currentDevice(), .blocking = flags != cudaStreamNonBlocking});
    if ((*stream)->blocking)
      blockingStreams.insert(*stream);
    return cudaSuccess;
  });
}

cudaError_t cudaStreamDestroy(cudaStream_t stream) {
  return closingCall(__func__, [&] {
    if (isCapturing(stream))
      fail("a stream was destroyed in the middle of a capture");
    blockingStreams.erase(stream);
    return destroy(stream);
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t stream) {
  return closingCall(__func__, [&] {
    if (isCapturing(stream))
      return invalidateCapture(stream);
    finishStream(stream);
    return forbidInCapture();
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned) {
  return call(__func__, [&] {
    if (isCapturing(stream))
      return invalidateCapture(stream, cudaErrorStreamCaptureIsolation);
    enqueue(stream, nullptr, event->recorded);
    return cudaSuccess;
  });
}

cudaError_t cudaEventCreateWithFlags(cudaEvent_t* event, unsigned flags) {
  return call(__func__, [&] {
    return create(event, {currentDevice(), (flags & cudaEventDisableTiming) == 0});
  });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return closingCall(__func__, [&] { return destroy(event); });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return call(__func__, [&] {
    if (isCapturing(stream))
      fail("events within a capture are not emulated");
    if (event->device != (stream != nullptr ? stream->device : currentDevice()))
      return cudaErrorInvalidResourceHandle;
    event->recorded = enqueue(stream, nullptr);
    return cudaSuccess;
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return closingCall(__func__, [&] {
    finish(event->recorded);
    return forbidInCapture();
  });
}

cudaError_t cudaEventElapsedTime(float* milliseconds, cudaEvent_t start, cudaEvent_t stop) {
  return call(__func__, [&] {
    if (!start->timed || !stop->timed || !start->recorded || !stop->recorded)
      return cudaErrorInvalidResourceHandle;
    if (!start->recorded->isDone() || !stop->recorded->isDone())
      return cudaErrorNotReady;
    const auto elapsed = stop->recorded->finished - start->recorded->finished;
    *milliseconds = std::chrono::duration<float, std::milli>(elapsed).count();
    return cudaSuccess;
  });
}

cudaError_t cudaStreamBeginCapture(cudaStream_t stream, cudaStreamCaptureMode) {
  return call(__func__, [&] {
    if (stream == nullptr)
      return cudaErrorStreamCaptureUnsupported;
    if (isCapturing(stream))
      return cudaErrorIllegalState;
    stream->capture = cudaStreamCaptureStatusActive;
    ownCaptures.insert(stream);
    return cudaSuccess;
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus* status) {
  return call(__func__, [&] {
    *status = resolve(stream).capture;
    return cudaSuccess;
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t stream, cudaGraph_t* graph) {
  *graph = nullptr;
  CUgraph_st captured;
  const cudaError_t error = closingCall(__func__, [&] {
    if (ownCaptures.erase(stream) == 0)
      return cudaErrorIllegalState;
    captured = std::exchange(stream->captured, {});
    const auto status = std::exchange(stream->capture, cudaStreamCaptureStatusNone);
    return status == cudaStreamCaptureStatusActive ? cudaSuccess
                                                   : cudaErrorStreamCaptureInvalidated;
  });
  return error != cudaSuccess ? error : create(graph, std::move(captured));
}
