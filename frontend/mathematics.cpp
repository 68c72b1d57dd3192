#include "frontend/mathematics.h"

#include "runtime/error.h"

#include <numbers>

namespace graft::dsl {
namespace {

/// From here on, the inverse hyperbolic functions are log(2x) in any type, and x * x may overflow.
constexpr double asymptotic = 1e9;

Tensor logOfTwiceWhereLarge(const Tensor& x, const Tensor& otherwise) {
  return where(greater(x, asymptotic), log(max(x, 1)) + std::numbers::ln2, otherwise);
}

} // namespace

Tensor widened(const Tensor& x) {
  return isFloat(x.dtype()) && byteWidth(x.dtype()) < 4 ? cast(x, DType::F32) : x;
}

Tensor tan(const Tensor& x) { return sin(x) / cos(x); }
Tensor asin(const Tensor& x) { return atan(x / sqrt((1 - x) * (1 + x))); }
Tensor acos(const Tensor& x) { return atan(sqrt((1 - x) / (1 + x))) * 2; }
Tensor sinh(const Tensor& x) { return tanh(x) * cosh(x); }

Tensor cosh(const Tensor& x) {
  // exp(x) overflows a little before half of it does.
  const Tensor factor = exp(abs(x) * 0.5 - std::numbers::ln2 / 2), larger = factor * factor;
  return larger + 0.25 / larger;
}

Tensor asinh(const Tensor& x) {
  // Unlike `abs`, this has a slope at 0.
  const Tensor negative = less(x, 0), size = where(negative, -x, x), held = min(size, asymptotic);
  const Tensor y =
      logOfTwiceWhereLarge(size, log1p(held + held * held / (1 + sqrt(1 + held * held))));
  return where(negative, -y, y);
}

Tensor acosh(const Tensor& x) {
  const Tensor excess = min(x, asymptotic) - 1;
  return logOfTwiceWhereLarge(x, log1p(excess + sqrt(excess) * sqrt(excess + 2)));
}

Tensor atanh(const Tensor& x) { return (log1p(x) - log1p(-x)) * 0.5; }

Tensor softsign(const Tensor& x) { return x / (abs(x) + 1); }
Tensor thresholdedRelu(const Tensor& x, double threshold) {
  return where(lessEqual(x, threshold), 0, x);
}

Tensor magnitudeToThe(const Tensor& x, int64_t order) {
  if (order < 1)
    fail("a norm cannot have the order {}", order);
  if (order == 1)
    return abs(x);
  return order == 2 ? x * x : pow(abs(x), static_cast<double>(order));
}

Tensor root(const Tensor& x, int64_t order) {
  if (order == 1)
    return x;
  return order == 2 ? sqrt(x) : pow(x, 1 / static_cast<double>(order));
}

Tensor saturate(const Tensor& x, DType dtype) {
  const auto bound = [&](op::Combiner combiner) {
    return op::identityOf(combiner, dtype).reals()[0];
  };
  return cast(clip(x, bound(op::Combiner::Max), bound(op::Combiner::Min)), dtype);
}

Tensor isNaN(const Tensor& x) { return logicalNot(equal(x, x)); }

Tensor integerPower(const Tensor& base, const Tensor& exponent) {
  // Past 63 only 0, 1 and -1 have powers that fit, and those depend on the lowest bit alone.
  constexpr int bits = 6, limit = 1 << bits;
  const Tensor wide = cast(exponent, DType::I64), negative = less(wide, 0);
  const Tensor beyond = logicalOr(negative, greaterEqual(wide, limit));
  const Tensor reduced = cast(where(beyond, bitwiseAnd(wide, 1) + (limit - 2), wide), DType::I32);
  Tensor power = scalarLike(base, 1), square = base;
  for (int bit = 0; bit < bits; ++bit) {
    power = where(equal(bitwiseAnd(reduced, 1 << bit), 0), power, power * square);
    square = square * square;
  }
  return where(negative, where(equal(abs(base), 1), power, 0), power);
}

} // namespace graft::dsl
