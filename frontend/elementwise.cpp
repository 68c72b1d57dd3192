#include "frontend/elementwise.h"

#include "runtime/error.h"

#include <cmath>
#include <numbers>

namespace graft::dsl {
namespace {

/// `a` and `b` as tensors, with a number taking the other's type.
Tensors tensorsOf(const Operand& a, const Operand& b) {
  if (a.tensor && b.tensor)
    return {*a.tensor, *b.tensor};
  if (a.tensor)
    return {*a.tensor, scalarLike(*a.tensor, b.number)};
  if (b.tensor)
    return {scalarLike(*b.tensor, a.number), *b.tensor};
  fail("the numbers {} and {} have no element type: make one a tensor", a.number, b.number);
}

Tensor elementwise(ScalarOp kind, const Tensors& operands) {
  return operands.back().scope().apply(op::Scalar{kind}, operands);
}

Tensor elementwise(ScalarOp kind, const Operand& a, const Operand& b) {
  return elementwise(kind, tensorsOf(a, b));
}

} // namespace

Tensor scalarLike(const Tensor& like, double value) {
  if (!isFloat(like.dtype()) && value != std::trunc(value))
    fail("{} in '{}' cannot be combined with the number {}", toString(like.value()->type),
         like.scope().path(), value);
  return like.scope().constant(Array::filled(like.dtype(), {}, value));
}

Tensor cast(const Tensor& x, DType dtype) {
  return x.dtype() == dtype ? x : x.scope().apply(op::Cast{dtype}, {x});
}

Tensor bitCast(const Tensor& x, DType dtype) {
  return x.dtype() == dtype ? x : x.scope().apply(op::BitCast{dtype}, {x});
}

Tensor operator+(const Operand& a, const Operand& b) { return elementwise(ScalarOp::Add, a, b); }
Tensor operator-(const Operand& a, const Operand& b) { return elementwise(ScalarOp::Sub, a, b); }
Tensor operator*(const Operand& a, const Operand& b) { return elementwise(ScalarOp::Mul, a, b); }
Tensor operator/(const Operand& a, const Operand& b) { return elementwise(ScalarOp::Div, a, b); }
Tensor operator-(const Tensor& x) { return elementwise(ScalarOp::Neg, {x}); }
Tensor max(const Operand& a, const Operand& b) { return elementwise(ScalarOp::Max, a, b); }
Tensor min(const Operand& a, const Operand& b) { return elementwise(ScalarOp::Min, a, b); }
Tensor pow(const Operand& a, const Operand& b) { return elementwise(ScalarOp::Pow, a, b); }

Tensor abs(const Tensor& x) { return elementwise(ScalarOp::Abs, {x}); }
Tensor floor(const Tensor& x) { return elementwise(ScalarOp::Floor, {x}); }
Tensor ceil(const Tensor& x) { return -floor(-x); }
Tensor sqrt(const Tensor& x) { return elementwise(ScalarOp::Sqrt, {x}); }
Tensor exp(const Tensor& x) { return elementwise(ScalarOp::Exp, {x}); }
Tensor log(const Tensor& x) { return elementwise(ScalarOp::Log, {x}); }
Tensor tanh(const Tensor& x) { return elementwise(ScalarOp::Tanh, {x}); }
Tensor erf(const Tensor& x) { return elementwise(ScalarOp::Erf, {x}); }
Tensor expm1(const Tensor& x) { return elementwise(ScalarOp::Expm1, {x}); }
Tensor log1p(const Tensor& x) { return elementwise(ScalarOp::Log1p, {x}); }
Tensor sin(const Tensor& x) { return elementwise(ScalarOp::Sin, {x}); }
Tensor cos(const Tensor& x) { return elementwise(ScalarOp::Cos, {x}); }
Tensor atan(const Tensor& x) { return elementwise(ScalarOp::Atan, {x}); }
Tensor fmod(const Operand& a, const Operand& b) { return elementwise(ScalarOp::Fmod, a, b); }

Tensor bitwiseAnd(const Operand& a, const Operand& b) { return elementwise(ScalarOp::And, a, b); }
Tensor bitwiseOr(const Operand& a, const Operand& b) { return elementwise(ScalarOp::Or, a, b); }
Tensor bitwiseXor(const Operand& a, const Operand& b) { return elementwise(ScalarOp::Xor, a, b); }
Tensor bitwiseNot(const Tensor& x) {
  return bitwiseXor(x, x.scope().constant(Array::fromIntegers(x.dtype(), {}, {-1})));
}
Tensor shiftLeft(const Operand& a, const Operand& count) {
  return elementwise(ScalarOp::ShiftLeft, a, count);
}
Tensor shiftRight(const Operand& a, const Operand& count) {
  return elementwise(ScalarOp::ShiftRight, a, count);
}

Tensor round(const Tensor& x) { return elementwise(ScalarOp::Round, {x}); }

Tensor sign(const Tensor& x) {
  const Tensor unlessPositive = where(less(x, 0), -1, x);
  return where(greater(x, 0), 1, unlessPositive);
}

Tensor less(const Operand& a, const Operand& b) { return elementwise(ScalarOp::Less, a, b); }
Tensor lessEqual(const Operand& a, const Operand& b) {
  return elementwise(ScalarOp::LessEqual, a, b);
}
Tensor greater(const Operand& a, const Operand& b) { return elementwise(ScalarOp::Less, b, a); }
Tensor greaterEqual(const Operand& a, const Operand& b) {
  return elementwise(ScalarOp::LessEqual, b, a);
}
Tensor equal(const Operand& a, const Operand& b) { return elementwise(ScalarOp::Equal, a, b); }

Tensor where(const Tensor& condition, const Operand& a, const Operand& b) {
  const Tensors choices = tensorsOf(a, b);
  return elementwise(ScalarOp::Select, {condition, choices[0], choices[1]});
}

Tensor logicalNot(const Tensor& x) { return where(x, scalarLike(x, 0), 1); }
Tensor logicalAnd(const Tensor& a, const Tensor& b) { return where(a, b, 0); }
Tensor logicalOr(const Tensor& a, const Tensor& b) { return where(a, 1, b); }
Tensor logicalXor(const Tensor& a, const Tensor& b) { return where(a, logicalNot(b), b); }

Tensor clip(const Tensor& x, const Operand& low, const Operand& high) {
  return min(max(x, low), high);
}

Tensor relu(const Tensor& x) { return max(x, 0); }

Tensor leakyRelu(const Tensor& x, const Operand& slope) {
  const Tensor leak = x * slope;
  return where(less(x, 0), leak, x);
}

Tensor elu(const Tensor& x, double alpha) {
  const Tensor saturating = (exp(min(x, 0)) - 1) * alpha;
  return where(less(x, 0), saturating, x);
}

Tensor sigmoid(const Tensor& x) { return elementwise(ScalarOp::Sigmoid, {x}); }

Tensor hardSigmoid(const Tensor& x, double slope, double offset) {
  return clip(x * slope + offset, 0, 1);
}

Tensor hardSwish(const Tensor& x) { return x * hardSigmoid(x); }
Tensor silu(const Tensor& x) { return x * sigmoid(x); }
Tensor gelu(const Tensor& x) { return x * (erf(x * std::sqrt(0.5)) * 0.5 + 0.5); }

Tensor geluByTanh(const Tensor& x) {
  const Tensor cubic = x + x * x * x * 0.044715;
  // This is (1 + tanh(u)) / 2, without the sum that loses the negative tail.
  return x * sigmoid(cubic * (2 * std::sqrt(2 / std::numbers::pi)));
}

Tensor softplus(const Tensor& x) {
  // In this form no exponential overflows.
  const Tensor correction = log(exp(-abs(x)) + 1);
  return relu(x) + correction;
}

Tensor dropout(const Tensor& x, double rate) { return x.scope().apply(op::Dropout{rate}, {x}); }

} // namespace graft::dsl
