#pragma once

#include "codegen/cpu/builder.h"
#include "compiler/array.h"
#include "compiler/scalar_ops.h"

// The IR's scalar ops and casts, on vectors.

namespace graft::cpu {

/// Booleans lie in memory as bytes, and `bf16` as its bits.
DType storedType(DType dtype);
/// Half-precision values are widened when loaded, and rounded only when stored or cast.
DType computedType(DType dtype);
Lanes fromStored(const Lanes& value, DType dtype);
Lanes toStored(const Lanes& value, DType dtype);

Lanes literal(Builder& builder, const Array& value, int lanes);
Lanes compute(ScalarOp op, DType result, const std::vector<Lanes>& operands);
Lanes cast(const Lanes& value, DType to);
Lanes bitCast(const Lanes& value, DType from, DType to);

} // namespace graft::cpu
