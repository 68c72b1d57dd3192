#include "runtime/embedded/processor.h"

#include "runtime/embedded/tables.h"

#if defined(__x86_64__)

#include <cpuid.h>
#include <xmmintrin.h>

struct Leaf {
  unsigned eax, ebx, ecx, edx;
};

/// All zero if the processor has no such leaf.
static struct Leaf cpuid(unsigned number) {
  struct Leaf leaf = {0};
  __get_cpuid_count(number, 0, &leaf.eax, &leaf.ebx, &leaf.ecx, &leaf.edx);
  return leaf;
}

static bool hasAll(unsigned bits, unsigned wanted) { return (bits & wanted) == wanted; }

bool graftProcessorRuns(size_t instructionSet) {
  if (!hasAll(cpuid(1).ecx, bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT |
                                bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C | bit_MOVBE))
    return false;

  // XCR0 says which registers the operating system saves.
  enum { XmmAndYmm = 0x06, MasksAndZmm = 0xe0 };
  unsigned saved;
  __asm__ volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
  unsigned features = cpuid(7).ebx;
  bool avx2 = hasAll(saved, XmmAndYmm) && hasAll(features, bit_AVX2 | bit_BMI | bit_BMI2) &&
              hasAll(cpuid(0x80000001).ecx, bit_LZCNT);
  bool avx512 =
      avx2 && hasAll(saved, MasksAndZmm) &&
      hasAll(features, bit_AVX512F | bit_AVX512CD | bit_AVX512VL | bit_AVX512DQ | bit_AVX512BW);
  return (instructionSet == GraftAvx2 && avx2) || (instructionSet == GraftAvx512 && avx512);
}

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

// Linux's ABI for AArch64 requires NEON.
bool graftProcessorRuns(size_t instructionSet) { return instructionSet == GraftNeon; }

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

#else
#error "The runtime has no support for this architecture."
#endif
