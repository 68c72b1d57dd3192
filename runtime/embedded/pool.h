#pragma once

#include "runtime/embedded/progress.h"
#include "runtime/embedded/workspace.h"

#include <pthread.h>
#include <stdbool.h>
#include <sys/types.h>

/// One of a pool's threads. Member 0 is whoever calls `graftRunOnPool`.
struct GraftMember {
  _Alignas(GraftCacheBlock) struct GraftProgress progress;
  bool wasLate; ///< The caller did the last share that it looked at. Only the caller uses this.
  struct GraftPool* pool;
  pthread_t thread;
  /// The count of the last share that anyone began. It is kept away from those who wait.
  _Alignas(GraftCacheBlock / 2) _Atomic uint32_t claimed;
  _Atomic uint32_t processor; ///< Where it last began a run.
};

/// Threads that run an entry's steps together. Its owner fills in the first five fields, and zeroes
/// the rest and the members.
struct GraftPool {
  const GraftFunction* functions;
  const uint64_t* bases;
  char* scratch;
  size_t scratchStride;
  struct GraftMember* members;

  size_t threads;
  pid_t process;                          ///< The one that has the workers.
  _Atomic uint32_t epoch;                 ///< The count at which the last run ended.
  const struct GraftEntry* _Atomic entry; ///< What workers do when woken; null tells them to end.
};

/// The pool must be stopped even if this fails.
bool graftStartPool(struct GraftPool* pool, size_t threads);
void graftStopPool(struct GraftPool* pool);
/// The threads that a run would use: one in a forked child, which inherits no workers.
size_t graftPoolThreads(const struct GraftPool* pool);
void graftRunOnPool(struct GraftPool* pool, const struct GraftEntry* entry, uint64_t* nanoseconds);
