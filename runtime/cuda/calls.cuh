// What the C interface does: checks arguments, and turns CUDA's errors into statuses.

/// What a `NAME_context*` points to.
struct Handle {
  void* allocation = nullptr; ///< Null if the workspace is the caller's.
  bool running = false;
  Context context;
};
static_assert(sizeof(Handle) + alignof(Handle) - 1 <= workspaceBytes);

int statusOf(cudaError_t error) {
  if (error == cudaSuccess)
    return GRAFT_SUCCESS;
  // The error is reported here, so the caller's own checks should not meet it again.
  cudaGetLastError();
  switch (error) {
  case cudaErrorInsufficientDriver:
  case cudaErrorStubLibrary:
    return GRAFT_ERROR_NO_DRIVER;
  case cudaErrorNoDevice:
    return GRAFT_ERROR_NO_GPU;
  case cudaErrorNoKernelImageForDevice:
  case cudaErrorInvalidDeviceFunction:
    return GRAFT_ERROR_GPU_TOO_OLD;
  case cudaErrorMemoryAllocation:
    return GRAFT_ERROR_MEMORY;
  default:
    return GRAFT_ERROR_CUDA + static_cast<int>(error);
  }
}

const char* errorString(int status) {
#define GRAFT_CASE(name, code, text)                                                               \
  case code:                                                                                       \
    return text;
  switch (status) {
    GRAFT_STATUSES(GRAFT_CASE)
    GRAFT_CUDA_STATUSES(GRAFT_CASE)
  default:
    const bool isCudas = status > GRAFT_ERROR_CUDA &&
                         status - GRAFT_ERROR_CUDA <= static_cast<int>(cudaErrorUnknown);
    return isCudas ? cudaGetErrorString(static_cast<cudaError_t>(status - GRAFT_ERROR_CUDA))
                   : "unknown status";
  }
}

void destroy(Handle* handle) {
  if (!handle)
    return;
  handle->context.close();
  free(handle->allocation);
}

template <typename Opaque>
int create(Opaque** result, void* workspace) {
  if (!result)
    return GRAFT_ERROR_NULL_ARGUMENT;
  *result = nullptr;
  void* allocation = workspace ? nullptr : malloc(workspaceBytes);
  char* start = static_cast<char*>(workspace ? workspace : allocation);
  if (!start)
    return GRAFT_ERROR_MEMORY;
  Handle* handle = new (start + -reinterpret_cast<uintptr_t>(start) % alignof(Handle)) Handle;
  handle->allocation = allocation;
  const cudaError_t error = handle->context.open();
  if (error == cudaSuccess)
    *result = reinterpret_cast<Opaque*>(handle);
  else
    destroy(handle);
  return statusOf(error);
}

template <typename Run>
int whileIdle(void* opaque, const Run& run) {
  Handle* handle = static_cast<Handle*>(opaque);
  if (__atomic_test_and_set(&handle->running, __ATOMIC_ACQUIRE))
    return GRAFT_ERROR_BUSY;
  const cudaError_t error = run(handle->context);
  __atomic_clear(&handle->running, __ATOMIC_RELEASE);
  return statusOf(error);
}

template <typename Run>
int call(void* handle, int entry, void* const* arguments, const Run& run) {
  if (!handle)
    return GRAFT_ERROR_NULL_ARGUMENT;
  if (entry < 0 || entry >= entryCount)
    return GRAFT_ERROR_ENTRY;
  for (int index = 0; index < entries[entry].argumentCount; ++index)
    if (!arguments || !arguments[index])
      return GRAFT_ERROR_NULL_ARGUMENT;
  return whileIdle(handle, run);
}

int callOnHost(void* handle, int entry, void* const* arguments, uint64_t* nanoseconds = nullptr) {
  int32_t indexFault = 0;
  const int status = call(handle, entry, arguments, [&](Context& context) {
    return context.runOnHostPointers(entry, arguments, nanoseconds, indexFault);
  });
  return indexFault != 0 ? GRAFT_ERROR_INDEX : status;
}

int indexStatus(void* handle) {
  if (!handle)
    return GRAFT_ERROR_NULL_ARGUMENT;
  int32_t indexFault = 0;
  const int status = whileIdle(handle, [&](Context& context) {
    return context.queueAndWait([&] { return context.queueIndexFault(indexFault); });
  });
  return indexFault != 0 ? GRAFT_ERROR_INDEX : status;
}

int callOnDevice(void* handle, int entry, void* const* arguments, void* stream) {
  return call(handle, entry, arguments, [&](Context& context) {
    return context.runOnDevicePointers(entry, arguments, static_cast<cudaStream_t>(stream));
  });
}
