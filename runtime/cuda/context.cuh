// A context: one device allocation, and each entry as a CUDA graph.

/// Makes a device current for as long as this lives.
class DeviceScope {
public:
  DeviceScope() = default;
  DeviceScope(const DeviceScope&) = delete;
  DeviceScope& operator=(const DeviceScope&) = delete;
  ~DeviceScope() {
    if (switched_)
      cudaSetDevice(callers_);
  }

  cudaError_t enter(int device) {
    GRAFT_TRY(cudaGetDevice(&callers_));
    switched_ = callers_ != device;
    return switched_ ? cudaSetDevice(device) : cudaSuccess;
  }

private:
  int callers_ = 0;
  bool switched_ = false;
};

/// An entry's launches, with the addresses of its arguments built in.
struct Replay {
  cudaGraphExec_t graph;
  void* arguments[maxArguments];
};

struct Replays {
  Replay staged;                       ///< For calls on host pointers.
  Replay direct[cachedGraphsPerEntry]; ///< For the latest sets of device pointers.
  size_t oldest;
};

/// What a part of the device allocation takes, since kernels may read a little past its end.
constexpr size_t partBytes(size_t bytes) { return (bytes + spareBytes + 255) / 256 * 256; }

class Context {
public:
  /// On the current device. `close` must follow, even after a failure.
  cudaError_t open() {
    GRAFT_TRY(cudaGetDevice(&device_));
    GRAFT_TRY(loadKernels());
    GRAFT_TRY(cudaStreamCreateWithFlags(&stream_, cudaStreamNonBlocking));
    GRAFT_TRY(cudaEventCreateWithFlags(&lastCall_, cudaEventDisableTiming));
    GRAFT_TRY(cudaEventCreateWithFlags(&stopwatch_.start, cudaEventDefault));
    GRAFT_TRY(cudaEventCreateWithFlags(&stopwatch_.stop, cudaEventDefault));
    GRAFT_TRY(allocateAndUpload());
    for (int entry = 0; entry < entryCount; ++entry) {
      void* staging[maxArguments] = {};
      layOutStaging(entries[entry], staging);
      GRAFT_TRY(record(entries[entry], staging, replays_[entry].staged));
    }
    return cudaSuccess;
  }

  void close() {
    if (!stream_) // It is the first thing that `open` acquires.
      return;
    DeviceScope scope;
    scope.enter(device_);
    if (lastCall_)
      cudaEventSynchronize(lastCall_);
    for (Replays& replays : replays_) {
      forget(replays.staged);
      for (Replay& replay : replays.direct)
        forget(replay);
    }
    if (memory_)
      cudaFree(memory_);
    const cudaEvent_t events[] = {lastCall_, stopwatch_.start, stopwatch_.stop};
    for (cudaEvent_t event : events)
      if (event)
        cudaEventDestroy(event);
    cudaStreamDestroy(stream_);
  }

  /// With `nanoseconds`, launches and times the steps one by one.
  cudaError_t runOnHostPointers(int entry, void* const* arguments, uint64_t* nanoseconds,
                                int32_t& indexFault) {
    return queueAndWait([&] {
      GRAFT_TRY(queueStaged(entry, arguments, nanoseconds));
      return queueIndexFault(indexFault);
    });
  }

  /// Fetches what the latest call found, if its entry checks indices.
  cudaError_t queueIndexFault(int32_t& indexFault) const {
    const ptrdiff_t offset = entries[latestEntry_].indexFault;
    return offset < 0
               ? cudaSuccess
               : copy(&indexFault, states() + offset, sizeof indexFault, cudaMemcpyDeviceToHost);
  }

  /// On the context's own stream, after its earlier calls.
  template <typename Queue>
  cudaError_t queueAndWait(const Queue& queue) {
    DeviceScope scope;
    GRAFT_TRY(scope.enter(device_));
    GRAFT_TRY(cudaStreamWaitEvent(stream_, lastCall_, 0));
    const cudaError_t queued = queue();
    // Even after a failure, no copy may outlast the call.
    const cudaError_t finished = cudaStreamSynchronize(stream_);
    return queued != cudaSuccess ? queued : finished;
  }

  cudaError_t copy(void* to, const void* from, size_t bytes, cudaMemcpyKind kind) const {
    return bytes == 0 ? cudaSuccess : cudaMemcpyAsync(to, from, bytes, kind, stream_);
  }

  char* states() const { return memory_ + statesOffset; }
  cudaStream_t stream() const { return stream_; }

  cudaError_t runOnDevicePointers(int entry, void* const* arguments, cudaStream_t stream) {
    DeviceScope scope;
    GRAFT_TRY(scope.enter(device_));
    latestEntry_ = entry;
    cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
    GRAFT_TRY(cudaStreamIsCapturing(stream, &capture));
    // A capture can neither launch a graph nor wait for an event from outside itself.
    if (capture != cudaStreamCaptureStatusNone)
      return launchAll(entries[entry], arguments, {stream, dependentLaunch_});

    cudaGraphExec_t graph = nullptr;
    GRAFT_TRY(findGraph(entry, arguments, graph));
    GRAFT_TRY(cudaStreamWaitEvent(stream, lastCall_, 0));
    GRAFT_TRY(cudaGraphLaunch(graph, stream));
    return cudaEventRecord(lastCall_, stream);
  }

private:
  static constexpr size_t arenaOffset = partBytes(weightBytes);
  static constexpr size_t statesOffset = arenaOffset + partBytes(arenaBytes);
  static constexpr size_t stagingOffset = statesOffset + partBytes(stateBytes);

  /// CUDA loads a kernel at its first use, so this is where a GPU that cannot run them shows.
  cudaError_t loadKernels() {
    int runtimeVersion = 0, driverVersion = 0;
    GRAFT_TRY(cudaRuntimeGetVersion(&runtimeVersion));
    GRAFT_TRY(cudaDriverGetVersion(&driverVersion));
    // Graphs hold dependent launches from CUDA 12.3 on, and only code for sm_90 or later waits for
    // the kernel before it.
    dependentLaunch_ = runtimeVersion >= 12030 && driverVersion >= 12030;
    for (const void* const* kernel = kernels; *kernel; ++kernel) {
      cudaFuncAttributes attributes = {};
      GRAFT_TRY(cudaFuncGetAttributes(&attributes, *kernel));
      dependentLaunch_ = dependentLaunch_ && attributes.ptxVersion >= 90;
    }
    return cudaSuccess;
  }

  cudaError_t allocateAndUpload() {
    size_t bytes = stagingOffset;
    for (const Entry& entry : entries) {
      size_t end = stagingOffset;
      for (int index = 0; index < entry.argumentCount; ++index)
        end += partBytes(entry.argumentBytes[index]);
      bytes = end > bytes ? end : bytes;
    }
    void* allocation = nullptr;
    GRAFT_TRY(cudaMalloc(&allocation, bytes));
    memory_ = static_cast<char*>(allocation);
    GRAFT_TRY(cudaMemsetAsync(memory_, 0, bytes, stream_));
    GRAFT_TRY(copy(memory_, graftWeights, weightBytes, cudaMemcpyHostToDevice));
    const unsigned char* stored = graftWeights + weightBytes;
    for (size_t index = 0; index < stateTable->count; ++index) {
      const GraftState& state = stateTable->rows[index];
      GRAFT_TRY(copy(states() + state.offset, stored, state.storedBytes, cudaMemcpyHostToDevice));
      stored += state.storedBytes;
    }
    return cudaStreamSynchronize(stream_);
  }

  void layOutStaging(const Entry& entry, void** addresses) const {
    char* next = memory_ + stagingOffset;
    for (int index = 0; index < entry.argumentCount; ++index) {
      addresses[index] = next;
      next += partBytes(entry.argumentBytes[index]);
    }
  }

  cudaError_t launchAll(const Entry& entry, void* const* arguments, Launcher launcher) const {
    entry.launchAll(launcher, {memory_, memory_ + arenaOffset, states(), arguments});
    return launcher.error();
  }

  cudaError_t queueStaged(int index, void* const* arguments, uint64_t* nanoseconds) {
    const Entry& entry = entries[index];
    latestEntry_ = index;
    const Replay& staged = replays_[index].staged;
    for (int input = 0; input < entry.inputCount; ++input)
      GRAFT_TRY(copy(staged.arguments[input], arguments[input], entry.argumentBytes[input],
                     cudaMemcpyHostToDevice));
    stopwatch_.nanoseconds = nanoseconds;
    GRAFT_TRY(nanoseconds ? launchAll(entry, staged.arguments, {stream_, false, &stopwatch_})
                          : cudaGraphLaunch(staged.graph, stream_));
    for (int output = entry.inputCount; output < entry.argumentCount; ++output)
      GRAFT_TRY(copy(arguments[output], staged.arguments[output], entry.argumentBytes[output],
                     cudaMemcpyDeviceToHost));
    return cudaSuccess;
  }

  cudaError_t findGraph(int index, void* const* arguments, cudaGraphExec_t& graph) {
    const Entry& entry = entries[index];
    Replays& replays = replays_[index];
    for (const Replay& replay : replays.direct) {
      bool same = replay.graph != nullptr;
      for (int argument = 0; same && argument < entry.argumentCount; ++argument)
        same = replay.arguments[argument] == arguments[argument];
      if (same) {
        graph = replay.graph;
        return cudaSuccess;
      }
    }
    Replay& oldest = replays.direct[replays.oldest];
    GRAFT_TRY(record(entry, arguments, oldest));
    replays.oldest = (replays.oldest + 1) % cachedGraphsPerEntry;
    graph = oldest.graph;
    return cudaSuccess;
  }

  /// Points `replay` at these arguments. Launches of it that are already queued keep theirs.
  cudaError_t record(const Entry& entry, void* const* arguments, Replay& replay) {
    cudaGraph_t graph = nullptr;
    // The global mode would make other threads' calls to CUDA fail meanwhile.
    GRAFT_TRY(cudaStreamBeginCapture(stream_, cudaStreamCaptureModeThreadLocal));
    cudaError_t error = launchAll(entry, arguments, {stream_, dependentLaunch_});
    const cudaError_t ended = cudaStreamEndCapture(stream_, &graph);
    if (error == cudaSuccess)
      error = ended == cudaSuccess ? adopt(graph, replay) : ended;
    if (graph)
      cudaGraphDestroy(graph);
    GRAFT_TRY(error);
    for (int argument = 0; argument < entry.argumentCount; ++argument)
      replay.arguments[argument] = arguments[argument];
    return cudaSuccess;
  }

  /// An update is the cheaper way, but CUDA may decline it.
  static cudaError_t adopt(cudaGraph_t graph, Replay& replay) {
    if (replay.graph) {
      cudaGraphExecUpdateResultInfo result = {};
      if (cudaGraphExecUpdate(replay.graph, graph, &result) == cudaSuccess)
        return cudaSuccess;
      cudaGetLastError();
      forget(replay);
    }
    cudaGraphExec_t instance = nullptr;
    GRAFT_TRY(cudaGraphInstantiate(&instance, graph, 0));
    replay.graph = instance;
    return cudaSuccess;
  }

  static void forget(Replay& replay) {
    if (replay.graph)
      cudaGraphExecDestroy(replay.graph);
    replay.graph = nullptr;
  }

  int device_ = 0, latestEntry_ = 0;
  bool dependentLaunch_ = false;
  char* memory_ = nullptr; ///< Weights, arena, states, and staging for calls on host pointers.
  cudaStream_t stream_ = nullptr;
  cudaEvent_t lastCall_ = nullptr; ///< Calls share the arena, so each waits for the one before.
  Stopwatch stopwatch_ = {};
  Replays replays_[entryCount] = {};
};
