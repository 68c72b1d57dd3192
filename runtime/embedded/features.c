#include "runtime/embedded/features.h"

#include <stdbool.h>

static bool hasAll(unsigned long bits, unsigned long wanted) { return (bits & wanted) == wanted; }

#if defined(__x86_64__)

#include <cpuid.h>

struct Leaf {
  unsigned eax, ebx, ecx, edx;
};

/// All zero if the processor has no such leaf.
static struct Leaf cpuid(unsigned number, unsigned part) {
  struct Leaf leaf = {0};
  __get_cpuid_count(number, part, &leaf.eax, &leaf.ebx, &leaf.ecx, &leaf.edx);
  return leaf;
}

size_t graftProcessorFeatures(void) {
  if (!hasAll(cpuid(1, 0).ecx, bit_SSE3 | bit_SSSE3 | bit_SSE4_1 | bit_SSE4_2 | bit_POPCNT |
                                   bit_OSXSAVE | bit_AVX | bit_FMA | bit_F16C | bit_MOVBE))
    return 0;

  // XCR0 says which registers the operating system saves.
  enum { XmmAndYmm = 0x06, MasksAndZmm = 0xe0 };
  unsigned saved;
  __asm__ volatile("xgetbv" : "=a"(saved) : "c"(0) : "edx");
  const struct Leaf first = cpuid(7, 0);
  if (!hasAll(saved, XmmAndYmm) || !hasAll(first.ebx, bit_AVX2 | bit_BMI | bit_BMI2) ||
      !hasAll(cpuid(0x80000001, 0).ecx, bit_LZCNT))
    return 0;
  const unsigned later = first.eax > 0 ? cpuid(7, 1).eax : 0;
  const size_t features = GraftAvx2 | (hasAll(later, bit_AVXVNNI) ? GraftAvxVnni : 0);
  if (!hasAll(saved, MasksAndZmm) ||
      !hasAll(first.ebx, bit_AVX512F | bit_AVX512CD | bit_AVX512VL | bit_AVX512DQ | bit_AVX512BW))
    return features;
  return features | GraftAvx512 | (hasAll(first.ecx, bit_AVX512VNNI) ? GraftAvx512Vnni : 0) |
         (hasAll(first.ecx, bit_AVX512VBMI | bit_AVX512VBMI2) ? GraftAvx512Vbmi : 0) |
         (hasAll(later, bit_AVX512BF16) ? GraftAvx512Bf16 : 0);
}

#elif defined(__aarch64__)

#include <sys/auxv.h>

// Linux's ABI for AArch64 requires NEON.
size_t graftProcessorFeatures(void) {
  const unsigned long found = getauxval(AT_HWCAP);
#ifdef GRAFT_ANDROID
  const size_t always = GraftNeon | GraftAndroid;
#else
  const size_t always = GraftNeon;
#endif
  return always | (hasAll(found, HWCAP_ASIMDDP) ? GraftDotProduct : 0) |
         (hasAll(found, HWCAP_FPHP | HWCAP_ASIMDHP) ? GraftHalf : 0);
}

#elif defined(__arm__)

#include <sys/auxv.h>

size_t graftProcessorFeatures(void) {
  return hasAll(getauxval(AT_HWCAP), HWCAP_ARM_NEON | HWCAP_ARM_VFPv4 | HWCAP_ARM_IDIVA)
             ? GraftNeon | GraftArmv7
             : 0;
}

#else
#error "The runtime has no support for this architecture."
#endif
