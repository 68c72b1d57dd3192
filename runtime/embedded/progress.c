#include "runtime/embedded/progress.h"

#include "runtime/embedded/processor.h"
#include "runtime/embedded/system.h"

#include <sched.h>

enum {
  Sleeper = 1,
  /// A few microseconds: all that is lost when the awaited thread needs this thread's core.
  Spins = 200,
  /// Longer than most steps and than the gap between back-to-back runs, as waking is slow.
  YieldNanoseconds = 500 * 1000,
};

static bool reaches(uint32_t word, uint32_t count) { return (int32_t)(word - 2 * count) >= 0; }

static bool hasReached(struct GraftProgress* progress, uint32_t count) {
  return reaches(atomic_load_explicit(&progress->word, memory_order_acquire), count);
}

bool graftPublish(struct GraftProgress* progress, uint32_t count) {
  if (!(atomic_exchange_explicit(&progress->word, 2 * count, memory_order_release) & Sleeper))
    return false;
  graftWakeAll(&progress->word);
  return true;
}

bool graftAwaitBriefly(struct GraftProgress* progress, uint32_t count) {
  for (int spin = 0; spin < Spins; ++spin) {
    if (hasReached(progress, count))
      return true;
    graftRelax();
  }
  return false;
}

void graftAwait(struct GraftProgress* progress, uint32_t count) {
  if (graftAwaitBriefly(progress, count))
    return;
  for (uint64_t end = graftNanoseconds() + YieldNanoseconds; graftNanoseconds() < end;) {
    sched_yield();
    if (hasReached(progress, count))
      return;
  }
  while (!hasReached(progress, count)) {
    uint32_t word = atomic_fetch_or_explicit(&progress->word, Sleeper, memory_order_relaxed);
    if (!reaches(word, count))
      graftSleepOn(&progress->word, word | Sleeper);
  }
}

bool graftClaim(_Atomic uint32_t* claimed, uint32_t count) {
  uint32_t last = atomic_load_explicit(claimed, memory_order_relaxed);
  return (int32_t)(count - last) > 0 &&
         atomic_compare_exchange_strong_explicit(claimed, &last, count, memory_order_relaxed,
                                                 memory_order_relaxed);
}
