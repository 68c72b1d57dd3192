// Threads meet only through their progress counts. For a run that follows count E, member 0
// publishes E + 1 to start it, a member publishes E + 2 + s after its share of step s, and each
// worker publishes E + 2 + stepCount once it has stopped looking at the run.

#include "runtime/embedded/pool.h"

#include "runtime/embedded/processor.h"
#include "runtime/embedded/system.h"

#include <unistd.h>

_Static_assert(sizeof(struct GraftMember) == GraftCacheBlock, "the workspace has one block each");

static uint32_t runStarted(uint32_t epoch) { return epoch + 1; }
static uint32_t stepDone(uint32_t epoch, size_t step) { return epoch + 2 + (uint32_t)step; }

/// A step is shared by the first members. One with no tasks is left to member 0, so that every
/// step has a member whose progress vouches for the steps before it.
static size_t sharers(const struct GraftStep* step, size_t threads) {
  return step->tasks >= threads ? threads : step->tasks ? step->tasks : 1;
}

static void awaitOthers(struct GraftPool* pool, size_t self, size_t members, uint32_t count) {
  for (size_t other = 0; other < members; ++other)
    if (other != self)
      graftAwait(&pool->members[other].progress, count);
}

/// Member `self`'s part in the pool's current entry. Returns the count at which the run ends.
static uint32_t runShare(struct GraftPool* pool, size_t self, size_t threads, uint32_t epoch,
                         uint64_t* nanoseconds) {
  const struct GraftStep* steps = pool->entry->steps;
  size_t stepCount = pool->entry->stepCount;
  void* scratch = pool->scratch + self * pool->scratchStride;
  uint64_t lastTime = nanoseconds ? graftNanoseconds() : 0;

  for (size_t index = 0; index < stepCount; ++index) {
    const struct GraftStep* step = &steps[index];
    size_t members = sharers(step, threads);
    if (self >= members)
      continue;
    int32_t firstTask = (int32_t)((uint64_t)step->tasks * self / members);
    int32_t endTask = (int32_t)((uint64_t)step->tasks * (self + 1) / members);
    if (index > 0)
      awaitOthers(pool, self, sharers(step - 1, threads), stepDone(epoch, index - 1));
    if (firstTask < endTask)
      pool->functions[step->function](pool->bases, step->operands, scratch, firstTask, endTask);
    if (members > 1 || (index + 1 < stepCount && sharers(step + 1, threads) > 1))
      graftPublish(&pool->members[self].progress, stepDone(epoch, index));

    if (nanoseconds) {
      awaitOthers(pool, self, members, stepDone(epoch, index));
      uint64_t time = graftNanoseconds();
      nanoseconds[index] = time - lastTime;
      lastTime = time;
    }
  }
  return stepDone(epoch, stepCount);
}

static void* work(void* argument) {
  struct GraftMember* member = argument;
  struct GraftPool* pool = member->pool;
  graftEnterKernelFloatMode();
  for (uint32_t epoch = 0;;) {
    graftAwait(&pool->members[0].progress, runStarted(epoch));
    if (!pool->entry)
      return NULL;
    epoch = runShare(pool, member - pool->members, pool->threads, epoch, NULL);
    graftPublish(&member->progress, epoch);
  }
}

bool graftStartPool(struct GraftPool* pool, size_t threads) {
  pool->process = getpid();
  for (pool->threads = 1; pool->threads < threads; ++pool->threads) {
    struct GraftMember* member = &pool->members[pool->threads];
    member->pool = pool;
    if (!graftStartThread(&member->thread, work, member))
      return false;
  }
  return true;
}

void graftStopPool(struct GraftPool* pool) {
  size_t threads = graftPoolThreads(pool);
  pool->entry = NULL;
  graftPublish(&pool->members[0].progress, runStarted(pool->epoch));
  for (size_t worker = 1; worker < threads; ++worker)
    pthread_join(pool->members[worker].thread, NULL);
}

size_t graftPoolThreads(const struct GraftPool* pool) {
  return pool->threads > 1 && getpid() == pool->process ? pool->threads : 1;
}

void graftRunOnPool(struct GraftPool* pool, const struct GraftEntry* entry, uint64_t* nanoseconds) {
  size_t threads = graftPoolThreads(pool);
  pool->entry = entry;
  if (threads > 1)
    graftPublish(&pool->members[0].progress, runStarted(pool->epoch));
  pool->epoch = runShare(pool, 0, threads, pool->epoch, nanoseconds);
  awaitOthers(pool, 0, threads, pool->epoch);
}
