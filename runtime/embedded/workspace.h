#pragma once

#include "runtime/embedded/tables.h"

enum {
  GraftMaxThreads = 256,
  /// Threads do not share a block of this size: processors fetch cache lines in pairs.
  GraftCacheBlock = 128,
};

/// Offsets from the workspace's first whole cache block. The context is there, at offset 0.
struct GraftWorkspace {
  size_t members, bases, states, arena, scratch;
  size_t scratchStride;
  size_t end;
  size_t bytes; ///< What to ask of a caller whose memory may have any alignment.
};

/// Returns the offset of a new part of this size.
static inline size_t graftAppendPart(size_t* end, size_t bytes) {
  size_t offset = *end;
  *end += (bytes + GraftAlignment + GraftCacheBlock - 1) / GraftCacheBlock * GraftCacheBlock;
  return offset;
}

/// In a header, as the compiler also needs the size, for targets that it cannot run.
static inline struct GraftWorkspace graftPlanWorkspace(const struct GraftLibrary* library,
                                                       size_t threads) {
  struct GraftWorkspace plan = {.end = GraftCacheBlock};
  plan.members = graftAppendPart(&plan.end, threads * GraftCacheBlock);
  plan.bases = graftAppendPart(&plan.end,
                               (GraftFirstArgument + library->maxArgumentCount) * sizeof(uint64_t));
  plan.states = graftAppendPart(&plan.end, library->stateBytes);
  plan.arena = graftAppendPart(&plan.end, library->arenaBytes);
  graftAppendPart(&plan.scratchStride, library->scratchBytes);
  plan.scratch = plan.end;
  plan.end += threads * plan.scratchStride;
  plan.bytes = plan.end + GraftCacheBlock - 1;
  return plan;
}
