#pragma once

#include "codegen/architecture.h"
#include "compiler/type.h"
#include "runtime/embedded/features.h"

#include <set>
#include <string>
#include <string_view>
#include <vector>

namespace graft {

/// A sum of `GraftFeature`s.
using Features = size_t;

/// One build of every kernel. A library holds one or more and picks one in `NAME_create`.
struct Variant {
  std::string_view name;
  Features features; ///< What a processor must have to run it.
  int64_t vectorBytes;
  int64_t registers;
  /// It is faster than the variants after it only at multiplying this type.
  std::optional<DType> speciality;

  bool has(Features wanted) const { return (features & wanted) == wanted; }
  Architecture architecture() const {
    if (has(GraftArmv7) || has(GraftAndroid))
      return has(GraftArmv7) ? Architecture::Armv7 : Architecture::Android;
    return has(GraftNeon) ? Architecture::AArch64 : Architecture::X86_64;
  }
  /// One instruction multiplies words of this type, and adds up the products.
  bool hasDotProduct(DType factors) const {
    if (isByte(factors))
      return (features & (GraftAvxVnni | GraftAvx512Vnni | GraftDotProduct)) != 0;
    return has(factors == DType::BF16 ? GraftAvx512Bf16 : GraftHalf);
  }
  /// A multiply-add can take one factor from a lane of a register.
  bool multipliesByLane() const { return has(GraftNeon); }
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
  /// The most threads that tiles are chosen for. More can still run them.
  int64_t processors = 8;
};

/// `host`, `cuda`, or a generic target such as `aarch64-linux`, optionally narrowed to one
/// variant, as in `x86-64-linux+avx2`. Refuses any other name, listing these. `factors` are the
/// types that the model multiplies, with `I8` for any 8-bit integers.
Target parseTarget(std::string_view name, const std::set<DType>& factors = {});

} // namespace graft
