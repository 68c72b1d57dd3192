// The calls that every CUDA library has, as NAME.h describes them.

#define GRAFT_EXPORT extern "C" __attribute__((visibility("default")))

struct NAME_context;

GRAFT_EXPORT size_t NAME_workspace_bytes(int) { return host::workspaceBytes; }

GRAFT_EXPORT int NAME_create(NAME_context** context, int, void* workspace) {
  return host::create(context, workspace);
}

GRAFT_EXPORT void NAME_destroy(NAME_context* context) {
  host::destroy(reinterpret_cast<host::Handle*>(context));
}

GRAFT_EXPORT int NAME_call(NAME_context* context, int entry, void* const* arguments) {
  return host::callOnHost(context, entry, arguments);
}

GRAFT_EXPORT int NAME_call_device(NAME_context* context, int entry, void* const* arguments,
                                  void* stream) {
  return host::callOnDevice(context, entry, arguments, stream);
}

GRAFT_EXPORT int NAME_index_status(NAME_context* context) { return host::indexStatus(context); }

GRAFT_EXPORT int NAME_profile(NAME_context* context, int entry, void* const* arguments,
                              uint64_t* nanoseconds) {
  return nanoseconds ? host::callOnHost(context, entry, arguments, nanoseconds)
                     : host::GRAFT_ERROR_NULL_ARGUMENT;
}

GRAFT_EXPORT int NAME_threads(const NAME_context* context) { return context ? 1 : 0; }

GRAFT_EXPORT const char* NAME_variant(const NAME_context* context) {
  return context ? host::architecture : nullptr;
}

GRAFT_EXPORT void* NAME_stream(const NAME_context* context) {
  return context ? reinterpret_cast<const host::Handle*>(context)->context.stream() : nullptr;
}

GRAFT_EXPORT uint32_t NAME_checksum() { return host::manifestChecksum; }

GRAFT_EXPORT const char* NAME_error_string(int status) { return host::errorString(status); }
