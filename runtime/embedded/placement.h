#pragma once

// Which processor a thread is on. Linux often starts or wakes a thread beside its waker though
// another processor is idle, above all in a virtual machine, and then leaves it there.

#include <sched.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/syscall.h>
#include <unistd.h>

struct GraftProcessors {
  unsigned long words[1024 / (8 * sizeof(unsigned long))];
};

static inline uint32_t graftCurrentProcessor(void) {
  unsigned processor = 0;
  syscall(SYS_getcpu, &processor, NULL, NULL);
  return processor;
}

static inline void graftAddProcessor(struct GraftProcessors* set, uint32_t processor) {
  const size_t bits = 8 * sizeof set->words[0];
  if (processor < 8 * sizeof set->words)
    set->words[processor / bits] |= 1UL << processor % bits;
}

/// Moves this thread to a processor that it may use and that is not `taken`, if there is one. It is
/// then as free to move as it was before.
static inline void graftMoveAwayFrom(const struct GraftProcessors* taken) {
  struct GraftProcessors allowed = {{0}}, others;
  if (syscall(SYS_sched_getaffinity, 0, sizeof allowed, &allowed) < 0)
    return;
  unsigned long any = 0;
  for (size_t word = 0; word < sizeof allowed / sizeof allowed.words[0]; ++word)
    any |= others.words[word] = allowed.words[word] & ~taken->words[word];
  if (any && syscall(SYS_sched_setaffinity, 0, sizeof others, &others) == 0)
    syscall(SYS_sched_setaffinity, 0, sizeof allowed, &allowed);
}
