#pragma once

#include "frontend/elementwise.h"

// Element by element, the functions that are spelt with several primitives.

namespace graft::dsl {

/// A 16-bit float as `f32`, in which steps between neither overflow nor lose digits.
Tensor widened(const Tensor& x);

Tensor tan(const Tensor& x);
Tensor asin(const Tensor& x);
Tensor acos(const Tensor& x);
Tensor sinh(const Tensor& x);
Tensor cosh(const Tensor& x);
Tensor asinh(const Tensor& x);
Tensor acosh(const Tensor& x);
Tensor atanh(const Tensor& x);

Tensor softsign(const Tensor& x);
Tensor thresholdedRelu(const Tensor& x, double threshold);

/// The two steps of an Lp norm, before and after its sum.
Tensor magnitudeToThe(const Tensor& x, int64_t order);
Tensor root(const Tensor& x, int64_t order);

/// A cast of reals to an integer type that stays within its range, also in an exported model.
Tensor saturate(const Tensor& x, DType dtype);
Tensor isNaN(const Tensor& x);
/// Of integers, exactly. It wraps as products do, and a negative exponent truncates as division
/// does.
Tensor integerPower(const Tensor& base, const Tensor& exponent);

} // namespace graft::dsl
