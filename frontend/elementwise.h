#pragma once

#include "frontend/builder.h"

// Element by element, with NumPy's broadcasting. A result takes the scope of its last tensor
// operand, so `x + block(x)` is named after the block.

namespace graft::dsl {

/// A tensor, or a number that becomes a constant of the other operand's element type.
struct Operand {
  Operand(const Tensor& tensor) : tensor(tensor) {}
  Operand(double number) : number(number) {}

  std::optional<Tensor> tensor;
  double number = 0;
};

/// A constant of rank 0. Refuses a fraction for an integer type.
Tensor scalarLike(const Tensor& like, double value);
Tensor cast(const Tensor& x, DType dtype);
/// The same bits as another type of the same width, other than `bool`.
Tensor bitCast(const Tensor& x, DType dtype);

Tensor operator+(const Operand& a, const Operand& b);
Tensor operator-(const Operand& a, const Operand& b);
Tensor operator*(const Operand& a, const Operand& b);
Tensor operator/(const Operand& a, const Operand& b);
Tensor operator-(const Tensor& x);
Tensor max(const Operand& a, const Operand& b);
Tensor min(const Operand& a, const Operand& b);
Tensor pow(const Operand& a, const Operand& b);

Tensor abs(const Tensor& x);
Tensor floor(const Tensor& x);
Tensor ceil(const Tensor& x);
/// Halves go to the even neighbour.
Tensor round(const Tensor& x);
Tensor sign(const Tensor& x);
Tensor sqrt(const Tensor& x);
Tensor exp(const Tensor& x);
Tensor log(const Tensor& x);
Tensor tanh(const Tensor& x);
Tensor erf(const Tensor& x);
/// `exp(x) - 1` and `log(1 + x)`, accurate near zero.
Tensor expm1(const Tensor& x);
Tensor log1p(const Tensor& x);
Tensor sin(const Tensor& x);
Tensor cos(const Tensor& x);
Tensor atan(const Tensor& x);
/// The exact remainder of reals, with the sign of `a`.
Tensor fmod(const Operand& a, const Operand& b);

// For integers.
Tensor bitwiseAnd(const Operand& a, const Operand& b);
Tensor bitwiseOr(const Operand& a, const Operand& b);
Tensor bitwiseXor(const Operand& a, const Operand& b);
Tensor bitwiseNot(const Tensor& x);
Tensor shiftLeft(const Operand& a, const Operand& count);
/// A signed type keeps its sign.
Tensor shiftRight(const Operand& a, const Operand& count);

Tensor less(const Operand& a, const Operand& b);
Tensor lessEqual(const Operand& a, const Operand& b);
Tensor greater(const Operand& a, const Operand& b);
Tensor greaterEqual(const Operand& a, const Operand& b);
Tensor equal(const Operand& a, const Operand& b);
Tensor where(const Tensor& condition, const Operand& a, const Operand& b);
Tensor logicalNot(const Tensor& x);
Tensor logicalAnd(const Tensor& a, const Tensor& b);
Tensor logicalOr(const Tensor& a, const Tensor& b);
Tensor logicalXor(const Tensor& a, const Tensor& b);

Tensor clip(const Tensor& x, const Operand& low, const Operand& high);
Tensor relu(const Tensor& x);
Tensor leakyRelu(const Tensor& x, const Operand& slope);
Tensor elu(const Tensor& x, double alpha = 1);
Tensor sigmoid(const Tensor& x);
/// The defaults are PyTorch's.
Tensor hardSigmoid(const Tensor& x, double slope = 1.0 / 6, double offset = 0.5);
Tensor hardSwish(const Tensor& x);
Tensor silu(const Tensor& x);
Tensor gelu(const Tensor& x);
Tensor geluByTanh(const Tensor& x);
Tensor softplus(const Tensor& x);
Tensor dropout(const Tensor& x, double rate);

} // namespace graft::dsl
