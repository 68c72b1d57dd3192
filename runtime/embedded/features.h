#pragma once

#include <stddef.h>

/// What a processor, and its operating system, may support. Each is one bit.
enum GraftFeature {
  GraftAvx2 = 1 << 0,   ///< x86-64-v3: AVX2, FMA, F16C, BMI1, BMI2, LZCNT and MOVBE.
  GraftAvx512 = 1 << 1, ///< x86-64-v4: AVX-512 F, CD, VL, DQ and BW.
  GraftAvxVnni = 1 << 2,
  GraftAvx512Vnni = 1 << 3,
  GraftAvx512Vbmi = 1 << 4, ///< VBMI and VBMI2.
  GraftAvx512Bf16 = 1 << 5,
  GraftNeon = 1 << 6,       ///< ARMv8.0, or with `GraftArmv7`, VFPv4 and integer division.
  GraftDotProduct = 1 << 7, ///< `sdot`, of ARMv8.2.
  GraftHalf = 1 << 8,       ///< Arithmetic in half precision, of ARMv8.2.
  GraftArmv7 = 1 << 9,      ///< The process runs 32-bit code.
  GraftAndroid = 1 << 10,
};

#ifdef __cplusplus
extern "C"
#endif
    size_t graftProcessorFeatures(void);
