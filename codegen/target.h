#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace graft {

enum class Architecture : uint8_t { X86_64, AArch64, Cuda };

/// What a processor must have to run a set of kernels.
enum class InstructionSet : uint8_t {
  Avx2,   ///< x86-64-v3: AVX2, FMA, F16C, BMI1, BMI2, LZCNT and MOVBE.
  Avx512, ///< x86-64-v4: the above, and AVX-512 F, CD, VL, DQ and BW.
  Neon,   ///< ARMv8.0.
};

/// One build of every kernel. A library holds one or more and picks one in `NAME_create`.
struct Variant {
  InstructionSet instructionSet;
  std::string_view name;
  int64_t vectorBytes;
  int64_t registers;
  /// A multiply-add can take one factor from a lane of a register, as on ARM.
  bool multipliesByLane;

  /// Every element type is computed with as many lanes as single precision has.
  int64_t lanes() const { return vectorBytes / 4; }
};

/// What tiles are chosen for, on one CUDA architecture.
struct Gpu {
  int capability; ///< 87 for sm_87.
  int64_t multiprocessors;
  int64_t threadsPerMultiprocessor;
  int64_t sharedBytesPerMultiprocessor;
  double memoryBytesPerCycle;                              ///< Of the whole device.
  double multiplyAddsPerCycle, tensorMultiplyAddsPerCycle; ///< Of one multiprocessor.
};

/// `sm_75` or later. Refuses any other name.
Gpu parseGpu(std::string_view name);

struct Target {
  std::string name;
  Architecture architecture;
  std::vector<Variant>
      variants; ///< Fastest first. They share one plan and one copy of the weights.
  int64_t level1CacheBytes;
  int64_t level2CacheBytes;
  /// For CUDA, which has no variants.
  Gpu gpu;
};

/// `host`, `cuda`, `x86-64-linux` or `aarch64-linux`, the last two optionally narrowed to one
/// variant, as in `x86-64-linux+avx2`. Refuses any other name, listing these.
Target parseTarget(std::string_view name);

} // namespace graft
