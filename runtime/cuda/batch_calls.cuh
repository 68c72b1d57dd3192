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

} // namespace

GRAFT_EXPORT int NAME_call_batch(NAME_context* context, size_t count, void* const* arguments) {
  return callInParts(context, count, arguments, [&](int entry, void** part) {
    return host::callOnHost(context, entry, part);
  });
}

GRAFT_EXPORT int NAME_call_batch_device(NAME_context* context, size_t count, void* const* arguments,
                                        void* stream) {
  return callInParts(context, count, arguments, [&](int entry, void** part) {
    return host::callOnDevice(context, entry, part, stream);
  });
}
