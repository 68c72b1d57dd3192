#pragma once

#include "frontend/views.h"

// Making tensors from nothing, and taking them apart or putting them together along a new axis.

namespace graft::dsl {

/// One number, broadcast.
Tensor filled(const Scope& scope, DType dtype, const Shape& shape, double value);
/// 0, 1, ..., count - 1.
Tensor countTo(const Scope& scope, int64_t count, DType dtype = DType::I32);
/// A list, shaped to broadcast along one axis of `like`.
Tensor alongAxis(const Tensor& list, const Tensor& like, int64_t axis);
/// `operand`, unless broadcasting it would make a result larger than `x`, which is refused.
Tensor within(const Tensor& x, const Tensor& operand);

/// What lies at one position of an axis, without that axis.
Tensor elementAt(const Tensor& x, int64_t axis, int64_t position);
/// Joins tensors of one shape along a new axis.
Tensor stack(Tensors parts, int64_t axis);
/// Each element `counts[axis]` times in a row, along every axis.
Tensor repeatEach(const Tensor& x, const Ints& counts);

} // namespace graft::dsl
