#pragma once

// The calls behind a library's public ones. The generated header says what each does.

#include "runtime/embedded/status.h"
#include "runtime/embedded/tables.h"

#ifdef __cplusplus
extern "C" {
#endif

/// For a switch from a list of statuses to their texts.
#define GRAFT_TEXT_CASE(name, code, text)                                                          \
  case code:                                                                                       \
    return text;
#define GRAFT_UNKNOWN_TEXT "unknown status"

struct GraftContext;

size_t graftWorkspaceBytes(const struct GraftLibrary* library, int threads);
int graftCreate(const struct GraftLibrary* library, struct GraftContext** result, int threads,
                void* workspace);
void graftDestroy(struct GraftContext* context);

/// `nanoseconds` is null, or has room for each of the entry's steps.
int graftCall(struct GraftContext* context, int entry, void* const* arguments,
              uint64_t* nanoseconds);

int graftCallBatch(struct GraftContext* context, size_t count, void* const* arguments);

/// Copies to or from a context's states, unless it is running.
int graftCopyWhileIdle(struct GraftContext* context, void* to, const void* from, size_t bytes);
char* graftStates(const struct GraftContext* context);

int graftThreads(const struct GraftContext* context);
const char* graftVariant(const struct GraftContext* context);

#ifdef __cplusplus
}
#endif
