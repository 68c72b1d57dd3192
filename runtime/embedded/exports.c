// The calls that every library has. The linker puts the library's name in place of NAME.

#include "runtime/embedded/context.h"

#include <string.h>

extern const struct GraftLibrary graftLibrary __attribute__((visibility("hidden")));

#pragma GCC visibility push(default)

size_t NAME_workspace_bytes(int threads) { return graftWorkspaceBytes(&graftLibrary, threads); }

int NAME_create(struct GraftContext** context, int threads, void* workspace) {
  return graftCreate(&graftLibrary, context, threads, workspace);
}

void NAME_destroy(struct GraftContext* context) { graftDestroy(context); }

int NAME_call(struct GraftContext* context, int entry, void* const* arguments) {
  return graftCall(context, entry, arguments, NULL);
}

// The linker hides this in a library with one batch size.
int NAME_call_batch(struct GraftContext* context, size_t count, void* const* arguments) {
  return graftCallBatch(context, count, arguments);
}

int NAME_profile(struct GraftContext* context, int entry, void* const* arguments,
                 uint64_t* nanoseconds) {
  return nanoseconds ? graftCall(context, entry, arguments, nanoseconds)
                     : GRAFT_ERROR_NULL_ARGUMENT;
}

int NAME_threads(const struct GraftContext* context) { return graftThreads(context); }

const char* NAME_variant(const struct GraftContext* context) { return graftVariant(context); }

const char* NAME_error_string(int status) {
  switch (status) {
    GRAFT_STATUSES(GRAFT_TEXT_CASE)
  default:
    return graftLibrary.otherStatusText ? graftLibrary.otherStatusText(status) : GRAFT_UNKNOWN_TEXT;
  }
}

#pragma GCC visibility pop

// The linker hides the calls on states in a library that has none.

#define GRAFT_EXPORT __attribute__((visibility("default")))
typedef struct GraftContext NAME_context;

static const struct GraftStateTable* const stateTable = &graftLibrary.states;

static char* statesAddress(NAME_context* context) { return graftStates(context); }

static int loadStates(NAME_context* context, size_t offset, void* to, size_t bytes) {
  return graftCopyWhileIdle(context, to, graftStates(context) + offset, bytes);
}

static int storeStates(NAME_context* context, size_t offset, const void* from, size_t bytes) {
  return graftCopyWhileIdle(context, graftStates(context) + offset, from, bytes);
}

#include "runtime/embedded/state_calls.h"
