#pragma once

#include "codegen/cpu/builder.h"

// Each processor's instructions for narrow types. Words are `u32` lanes.

namespace graft::cpu {

/// Adds the products of each lane's words to its sum. `type` is that of the elements of `a`. Those
/// of `b` are the same, or `i8` for bytes. Sums of `u32` are pairs of halves.
Lanes addProducts(const Lanes& sums, const Lanes& a, const Lanes& b, DType type);
/// The sum of each pair of halves, in single precision.
Lanes joinHalves(const Lanes& words);

/// As `op::RoundTo`.
Lanes roundTo(const Lanes& x, DType type, int64_t zero);
/// `table[roundTo(x, U8, zero)]` for up to four whole vectors, with AVX-512 VBMI.
Lanes roundAndLookUp(const Lanes& x, int64_t zero, const Lanes& table);

} // namespace graft::cpu
