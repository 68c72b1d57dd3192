// The calls of a library with several batch sizes.

namespace {

template <typename Call>
int callInParts(NAME_context* context, size_t count, void* const* arguments, const Call& call) {
  int status = context && arguments ? host::GRAFT_SUCCESS : host::GRAFT_ERROR_NULL_ARGUMENT;
  void* part[host::maxArguments];
  for (size_t done = 0; done < count && status == host::GRAFT_SUCCESS;)
    status = call(host::graftTakePart(&host::batches, count, &done, arguments, part), part);
  return status;
}

bool isCapturing(void* stream) {
  cudaStreamCaptureStatus capture = cudaStreamCaptureStatusNone;
  cudaStreamIsCapturing(static_cast<cudaStream_t>(stream), &capture);
  return capture != cudaStreamCaptureStatusNone;
}

} // namespace

GRAFT_EXPORT int NAME_call_batch(NAME_context* context, size_t count, void* const* arguments) {
  return callInParts(context, count, arguments, [&](int entry, void** part) {
    return host::callOnHost(context, entry, part);
  });
}

GRAFT_EXPORT int NAME_call_batch_device(NAME_context* context, size_t count, void* const* arguments,
                                        void* stream) {
  bool isUnchecked = false;
  return callInParts(context, count, arguments, [&](int entry, void** part) {
    // Each part replaces the last one's verdict on its indices, so that is read first.
    if (const int status = isUnchecked ? host::indexStatus(context) : 0)
      return status;
    isUnchecked = host::entries[entry].indexFault >= 0 && !isCapturing(stream);
    return host::callOnDevice(context, entry, part, stream);
  });
}
