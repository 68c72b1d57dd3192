#include "runtime/embedded/processor.h"

#if defined(__x86_64__)

#include <xmmintrin.h>

struct GraftFloatMode graftEnterKernelFloatMode(void) {
  enum { DenormalsAreZero = 0x40 };
  struct GraftFloatMode before = {.control = _mm_getcsr()};
  _mm_setcsr(_MM_FLUSH_ZERO_ON | DenormalsAreZero | _MM_ROUND_NEAREST | _MM_MASK_MASK);
  return before;
}

void graftSetFloatMode(struct GraftFloatMode mode) { _mm_setcsr(mode.control); }

void graftRelax(void) { _mm_pause(); }

#elif defined(__aarch64__)

#include <arm_acle.h>

struct GraftFloatMode graftEnterKernelFloatMode(void) {
  // FZ covers operands and results. The other bits, at zero, round to nearest and trap nothing.
  enum { FlushToZero = 1 << 24 };
  struct GraftFloatMode before = {.control = __arm_rsr64("fpcr"), .status = __arm_rsr64("fpsr")};
  __arm_wsr64("fpcr", FlushToZero);
  return before;
}

void graftSetFloatMode(struct GraftFloatMode mode) {
  __arm_wsr64("fpcr", mode.control);
  __arm_wsr64("fpsr", mode.status);
}

// `yield` takes no time on cores that run one thread.
void graftRelax(void) { __asm__ volatile("isb"); }

#elif defined(__arm__)

// NEON always flushes denormals. This makes scalar code agree with it.
struct GraftFloatMode graftEnterKernelFloatMode(void) {
  enum { FlushToZero = 1 << 24 };
  struct GraftFloatMode before = {.control = __builtin_arm_get_fpscr()};
  __builtin_arm_set_fpscr(FlushToZero);
  return before;
}

void graftSetFloatMode(struct GraftFloatMode mode) { __builtin_arm_set_fpscr(mode.control); }

void graftRelax(void) { __asm__ volatile("isb"); }

#else
#error "The runtime has no support for this architecture."
#endif
