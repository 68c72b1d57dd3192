#pragma once

#include "codegen/cpu/lanes.h"

// AVX-512's instructions on single precision that LLVM has no general name for. Each takes any
// number of lanes, so that a result does not depend on how a stage was vectorised.

namespace graft::cpu {

/// Never for a constant, which LLVM could not fold through these.
bool suitsAvx512(const Lanes& x);

/// x - floor(x), and 0 for an infinity.
Lanes fractionOf(const Lanes& x);
/// x 2^floor(exponent).
Lanes timesPowerOfTwo(const Lanes& x, const Lanes& exponent);
/// Each lane takes the entry that the lowest four bits of `picks` name.
Lanes pickByLowBits(std::span<const double, 16> table, const Lanes& picks);

} // namespace graft::cpu
