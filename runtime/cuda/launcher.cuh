// Launching an entry's kernels.

/// Returns a failure of CUDA's to the caller.
#define GRAFT_TRY(call)                                                                            \
  do {                                                                                             \
    if (const cudaError_t failure = (call); failure != cudaSuccess)                                \
      return failure;                                                                              \
  } while (false)

/// Device addresses, for a kernel's operands.
struct Memory {
  char *weights, *arena, *states;
  void* const* arguments; ///< The entry's inputs, and then its outputs.

  char* argument(int index) const { return static_cast<char*>(arguments[index]); }
};

/// Times launches one by one.
struct Stopwatch {
  cudaEvent_t start, stop;
  uint64_t* nanoseconds; ///< Advances past each step.
};

/// Puts kernels on a stream, and stops at the first failure.
class Launcher {
public:
  Launcher(cudaStream_t stream, bool dependentLaunch, Stopwatch* stopwatch = nullptr)
      : stream_(stream), dependentLaunch_(dependentLaunch), stopwatch_(stopwatch) {}

  template <typename... Pointers, typename... Addresses>
  void operator()(void (*kernel)(Pointers...), unsigned blocks, unsigned threads,
                  Addresses... operands) {
    const auto launch = [&] {
      if (blocks == 0)
        return cudaSuccess;
      cudaLaunchAttribute overlap = {};
      overlap.id = cudaLaunchAttributeProgrammaticStreamSerialization;
      overlap.val.programmaticStreamSerializationAllowed = 1;
      cudaLaunchConfig_t config = {};
      config.gridDim = dim3(blocks);
      config.blockDim = dim3(threads);
      config.stream = stream_;
      config.attrs = &overlap;
      // What precedes the first kernel is the caller's, and gets the stream's usual order.
      config.numAttrs = dependentLaunch_ && launchedAny_ ? 1 : 0;
      launchedAny_ = true;
      return cudaLaunchKernelEx(&config, kernel, reinterpret_cast<Pointers>(operands)...);
    };
    if (error_ == cudaSuccess)
      error_ = stopwatch_ ? timed(launch) : launch();
  }

  cudaError_t error() const { return error_; }

private:
  template <typename Launch>
  cudaError_t timed(const Launch& launch) {
    float milliseconds = 0;
    GRAFT_TRY(cudaEventRecord(stopwatch_->start, stream_));
    GRAFT_TRY(launch());
    GRAFT_TRY(cudaEventRecord(stopwatch_->stop, stream_));
    GRAFT_TRY(cudaEventSynchronize(stopwatch_->stop));
    GRAFT_TRY(cudaEventElapsedTime(&milliseconds, stopwatch_->start, stopwatch_->stop));
    *stopwatch_->nanoseconds++ = static_cast<uint64_t>(milliseconds * 1e6);
    return cudaSuccess;
  }

  cudaStream_t stream_;
  bool dependentLaunch_;
  Stopwatch* stopwatch_;
  bool launchedAny_ = false;
  cudaError_t error_ = cudaSuccess;
};

struct Entry {
  void (*launchAll)(Launcher& launch, const Memory& memory);
  int inputCount, argumentCount;
  size_t argumentBytes[maxArguments];
  ptrdiff_t indexFault; ///< Among the states, or -1.
};

// The model's own tables, which follow the runtime.
extern const Entry entries[entryCount];
extern const void* const kernels[]; ///< Ends with null.
extern const GraftStateTable* const stateTable;
