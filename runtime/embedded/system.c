#include "runtime/embedded/system.h"

#include <limits.h>
#include <link.h>
#include <linux/futex.h>
#include <sched.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

enum { StackBytes = 256 << 10, HugePageBytes = 2 << 20, MaxKernelProcessors = 8192 };

void graftPreferHugePages(char* start, size_t bytes) {
  size_t skipped = -(uintptr_t)start % HugePageBytes;
  if (bytes >= skipped + HugePageBytes)
    syscall(SYS_madvise, start + skipped, (bytes - skipped) / HugePageBytes * HugePageBytes,
            MADV_HUGEPAGE);
}

int graftInstalledProcessors(void) {
#ifdef GRAFT_ANDROID
  // This is built with glibc's headers. Bionic's types fit in theirs, and only this number differs.
  enum { Installed = 0x60 };
#else
  enum { Installed = _SC_NPROCESSORS_CONF };
#endif
  long count = sysconf(Installed);
  return count > 0 ? (int)count : 1;
}

int graftUsableProcessors(void) {
  uint64_t mask[MaxKernelProcessors / 64];
  if (sched_getaffinity(0, sizeof mask, (cpu_set_t*)mask) != 0)
    return graftInstalledProcessors();
  int count = 0;
  for (size_t word = 0; word < MaxKernelProcessors / 64; ++word)
    count += __builtin_popcountll(mask[word]);
  return count;
}

uint64_t graftNanoseconds(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (uint64_t)now.tv_sec * 1000000000 + now.tv_nsec;
}

#ifndef GRAFT_ANDROID
static int addThreadLocalBytes(struct dl_phdr_info* module, size_t infoBytes, void* total) {
  (void)infoBytes;
  for (int index = 0; index < module->dlpi_phnum; ++index) {
    const ElfW(Phdr)* segment = &module->dlpi_phdr[index];
    if (segment->p_type == PT_TLS)
      *(size_t*)total += segment->p_memsz + segment->p_align;
  }
  return 0;
}
#endif

bool graftStartThread(pthread_t* thread, void* (*body)(void*), void* argument) {
  size_t stackBytes = StackBytes;
#ifndef GRAFT_ANDROID
  // glibc takes the program's thread-local variables out of the stack that it is asked for.
  dl_iterate_phdr(addThreadLocalBytes, &stackBytes);
#endif
  pthread_attr_t attributes;
  if (pthread_attr_init(&attributes) != 0)
    return false;

  // The thread inherits this mask, so there is no moment at which it could take a signal.
  sigset_t all;
  sigset_t callersMask;
  sigfillset(&all);
  pthread_sigmask(SIG_SETMASK, &all, &callersMask);
  bool started = pthread_attr_setstacksize(&attributes, stackBytes) == 0 &&
                 pthread_create(thread, &attributes, body, argument) == 0;
  pthread_sigmask(SIG_SETMASK, &callersMask, NULL);
  pthread_attr_destroy(&attributes);
  return started;
}

void graftSleepOn(_Atomic uint32_t* word, uint32_t expected) {
  syscall(SYS_futex, word, FUTEX_WAIT_PRIVATE, expected, NULL);
}

void graftWakeAll(_Atomic uint32_t* word) { syscall(SYS_futex, word, FUTEX_WAKE_PRIVATE, INT_MAX); }
