// Each step has one share for each member. Its owner claims it, unless it comes so late that the
// caller has, so a run never waits for a thread that is asleep or has no processor.
//
// Threads meet only through counts. For a run that follows count E, member 0's progress becomes
// E + 1 to start it, and a member's becomes E + 2 + s when its share of step s is done. At the end,
// the caller raises the others' counts to E + 2 + stepCount, after which a late worker can claim
// nothing.

#include "runtime/embedded/pool.h"

#include "runtime/embedded/placement.h"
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

static void runShare(struct GraftPool* pool, const struct GraftStep* step, size_t share,
                     size_t members, size_t self) {
  int32_t firstTask = (int32_t)((uint64_t)step->tasks * share / members);
  int32_t endTask = (int32_t)((uint64_t)step->tasks * (share + 1) / members);
  if (firstTask < endTask)
    pool->functions[step->function](pool->bases, step->operands,
                                    pool->scratch + self * pool->scratchStride, firstTask, endTask);
}

static void noteProcessor(struct GraftMember* member) {
  atomic_store_explicit(&member->processor, graftCurrentProcessor(), memory_order_relaxed);
}

static void leaveSharedProcessor(struct GraftPool* pool, size_t self) {
  noteProcessor(&pool->members[self]);
  const uint32_t own = atomic_load_explicit(&pool->members[self].processor, memory_order_relaxed);
  struct GraftProcessors taken = {0};
  bool shared = false;
  for (size_t other = 0; other < pool->threads; ++other) {
    uint32_t processor =
        atomic_load_explicit(&pool->members[other].processor, memory_order_relaxed);
    graftAddProcessor(&taken, processor);
    shared |= other < self && processor == own;
  }
  if (shared) {
    graftMoveAwayFrom(&taken);
    noteProcessor(&pool->members[self]);
  }
}

static void help(struct GraftPool* pool, size_t self, const struct GraftEntry* entry,
                 uint32_t epoch) {
  struct GraftMember* member = &pool->members[self];
  for (size_t index = 0; index < entry->stepCount; ++index) {
    const struct GraftStep* step = &entry->steps[index];
    size_t members = sharers(step, pool->threads);
    if (self >= members)
      continue;
    for (size_t other = index ? sharers(step - 1, pool->threads) : 0; other-- > 0;)
      graftAwait(&pool->members[other].progress, stepDone(epoch, index - 1));
    if (graftClaim(&member->claimed, stepDone(epoch, index))) {
      runShare(pool, step, self, members, self);
      graftPublish(&member->progress, stepDone(epoch, index));
    }
  }
}

static void* work(void* argument) {
  struct GraftMember* member = argument;
  struct GraftPool* pool = member->pool;
  graftEnterKernelFloatMode();
  for (uint32_t epoch = 0;;) {
    graftAwait(&pool->members[0].progress, runStarted(epoch));
    const struct GraftEntry* entry = atomic_load_explicit(&pool->entry, memory_order_acquire);
    if (!entry)
      return NULL;
    // If the run is over, the entry may be a later one's.
    const uint32_t latest = atomic_load_explicit(&pool->epoch, memory_order_acquire);
    if (latest != epoch) {
      epoch = latest;
      continue;
    }
    leaveSharedProcessor(pool, member - pool->members);
    help(pool, member - pool->members, entry, epoch);
    epoch = stepDone(epoch, entry->stepCount);
  }
}

/// Does the shares of a step that their owners have not begun, and waits for the others.
static void finishStep(struct GraftPool* pool, const struct GraftStep* step, size_t members,
                       uint32_t done) {
  for (size_t other = 1; other < members; ++other) {
    struct GraftMember* member = &pool->members[other];
    // Looking at a claim slows the owner's next one.
    if (!member->wasLate && graftAwaitBriefly(&member->progress, done))
      continue;
    const bool late = graftClaim(&member->claimed, done);
    if (late != member->wasLate)
      member->wasLate = late;
    if (late) {
      runShare(pool, step, other, members, 0);
      graftPublish(&member->progress, done);
    }
  }
  for (size_t other = 1; other < members; ++other)
    graftAwait(&pool->members[other].progress, done);
}

bool graftStartPool(struct GraftPool* pool, size_t threads) {
  pool->process = getpid();
  for (pool->threads = 1; pool->threads < threads; ++pool->threads) {
    struct GraftMember* member = &pool->members[pool->threads];
    member->pool = pool;
    member->processor = UINT32_MAX;
    if (!graftStartThread(&member->thread, work, member))
      return false;
  }
  return true;
}

void graftStopPool(struct GraftPool* pool) {
  size_t threads = graftPoolThreads(pool);
  atomic_store_explicit(&pool->entry, NULL, memory_order_release);
  graftPublish(&pool->members[0].progress, runStarted(pool->epoch));
  for (size_t worker = 1; worker < threads; ++worker)
    pthread_join(pool->members[worker].thread, NULL);
}

size_t graftPoolThreads(const struct GraftPool* pool) {
  return pool->threads > 1 && getpid() == pool->process ? pool->threads : 1;
}

void graftRunOnPool(struct GraftPool* pool, const struct GraftEntry* entry, uint64_t* nanoseconds) {
  size_t threads = graftPoolThreads(pool);
  const uint32_t epoch = atomic_load_explicit(&pool->epoch, memory_order_relaxed);
  struct GraftMember* caller = pool->members;
  if (threads > 1) {
    noteProcessor(caller);
    atomic_store_explicit(&pool->entry, entry, memory_order_release);
    // A worker that wakes on this processor needs a moment on it, to leave it.
    if (graftPublish(&caller->progress, runStarted(epoch)) || pool->members[1].wasLate)
      sched_yield();
  }

  uint64_t lastTime = nanoseconds ? graftNanoseconds() : 0;
  for (size_t index = 0; index < entry->stepCount; ++index) {
    const struct GraftStep* step = &entry->steps[index];
    size_t members = sharers(step, threads);
    runShare(pool, step, 0, members, 0);
    if (index + 1 < entry->stepCount && sharers(step + 1, threads) > 1)
      graftPublish(&caller->progress, stepDone(epoch, index));
    finishStep(pool, step, members, stepDone(epoch, index));
    if (nanoseconds) {
      uint64_t time = graftNanoseconds();
      nanoseconds[index] = time - lastTime;
      lastTime = time;
    }
  }

  const uint32_t end = stepDone(epoch, entry->stepCount);
  atomic_store_explicit(&pool->epoch, end, memory_order_release);
  // No count may fall far behind, though its member has no shares.
  for (size_t other = 1; other < threads; ++other) {
    atomic_store_explicit(&pool->members[other].claimed, end, memory_order_relaxed);
    graftPublish(&pool->members[other].progress, end);
  }
}
