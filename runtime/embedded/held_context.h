#pragma once

// The inside of a context, for calls that hold it over more than one run.

#include "runtime/embedded/context.h"
#include "runtime/embedded/pool.h"

struct GraftContext {
  const struct GraftLibrary* library;
  const struct GraftVariant* variant;
  void* allocation; ///< Null if the workspace is the caller's.
  uint64_t* bases;
  char* states;
  atomic_bool running;
  struct GraftPool pool;
};

_Static_assert(sizeof(struct GraftContext) <= GraftCacheBlock,
               "the workspace has one block for it");

static inline bool graftAcquire(struct GraftContext* context) {
  return !atomic_exchange_explicit(&context->running, true, memory_order_acquire);
}

static inline void graftRelease(struct GraftContext* context) {
  atomic_store_explicit(&context->running, false, memory_order_release);
}

/// Runs an entry on a context that has been acquired, in the kernels' floating-point mode.
int graftRunHeld(struct GraftContext* context, const struct GraftEntry* entry,
                 void* const* arguments, uint64_t* nanoseconds);
