#include "codegen/cpu/lanes.h"

#include <numbers>

// Single precision is computed in the lanes, to within a few units in the last place. The
// polynomials are minimax fits on the ranges given. Double precision calls the C library.

namespace graft::cpu {
namespace {

constexpr int fractionBits = 23;

bool isDouble(const Lanes& x) { return x.type().bits() == 64; }

Lanes callLibrary(const std::string& name, const std::vector<Lanes>& arguments) {
  std::vector<Expr> values;
  values.reserve(arguments.size());
  for (const Lanes& argument : arguments)
    values.push_back(argument.value);
  const Lanes& x = arguments[0];
  return x.with(
      ir::Call::make(x.type(), isDouble(x) ? name : name + "f", values, ir::Call::PureExtern));
}

/// Highest power first.
Lanes polynomial(const Lanes& x, std::initializer_list<double> coefficients) {
  std::optional<Lanes> sum;
  for (double coefficient : coefficients)
    sum = sum ? multiplyAdd(*sum, x, x.number(coefficient)) : x.number(coefficient);
  return *sum;
}

/// An odd function that has rounded to 1 by `limit`: `x above(x²) / below(x²)`.
Lanes saturating(const Lanes& x, double limit, std::initializer_list<double> above,
                 std::initializer_list<double> below) {
  const auto within = [](const Lanes& y, double bound) {
    return min(max(y, y.number(-bound)), y.number(bound));
  };
  const Lanes clamped = within(x, limit), square = clamped * clamped;
  return within(divide(clamped * polynomial(square, above), polynomial(square, below)), 1);
}

} // namespace

/// exp(x) = 2^n exp(r), with |r| <= ln(2) / 2. At the ends of the clamp, the bits of 2^(n - 1) are
/// those of zero and of infinity.
Lanes exp(const Lanes& x) {
  if (isDouble(x))
    return callLibrary("exp", {x});
  // Adding this leaves n + 126, rounded, in the lowest bits.
  constexpr double rounder = 0x1.8p23 + 126;
  const Lanes clamped = min(max(x, x.number(-87.3)), x.number(89.5));
  const Lanes rounded = multiplyAdd(clamped, x.number(std::numbers::log2e), x.number(rounder));
  const Lanes r = multiplyAdd(rounded - x.number(rounder), x.number(-std::numbers::ln2), clamped);
  const Lanes bits = rounded.reinterpretAs(Halide::UInt(32));
  const Lanes halfPower = bits.with(bits.value << fractionBits).reinterpretAs(x.type());
  return halfPower * polynomial(r, {2 * 0.00829029546, 2 * 0.0418981309, 2 * 0.166676377,
                                    2 * 0.499991481, 2 * 0.999999706, 2});
}

/// log(2^n m) = n ln(2) + 2 atanh((m - 1) / (m + 1)), with m between 1/√2 and √2.
Lanes log(const Lanes& x) {
  if (isDouble(x))
    return callLibrary("log", {x});
  const Lanes bits = x.reinterpretAs(Halide::Int(32));
  const Lanes offset = bits - x.number(std::numbers::sqrt2 / 2).reinterpretAs(bits.type());
  const Lanes n = bits.with(offset.value >> fractionBits);
  const Lanes m = (bits - n * n.number(1 << fractionBits)).reinterpretAs(x.type());
  const Lanes s = divide(m - x.number(1), m + x.number(1));
  const Lanes series = polynomial(s * s, {2.0 / 9, 2.0 / 7, 2.0 / 5, 2.0 / 3, 2}) * s;
  const Lanes finite =
      multiplyAdd(x.with(Halide::cast(x.type(), n.value)), x.number(std::numbers::ln2), series);
  const Lanes notPositive = select(x == x.number(0), x.number(-HUGE_VAL), x.number(NAN));
  return select(x.number(0) < x, select(x < x.number(HUGE_VAL), finite, x), notPositive);
}

Lanes tanh(const Lanes& x) {
  if (isDouble(x))
    return callLibrary("tanh", {x});
  return saturating(x, 9, {1.33546498e-08, 2.06090717e-05, 0.0034955875, 0.133810252, 1},
                    {7.77655316e-07, 0.000328563387, 0.0258769803, 0.467143416, 1});
}

Lanes erf(const Lanes& x) {
  if (isDouble(x))
    return callLibrary("erf", {x});
  return saturating(
      x, 4, {1.9867814e-06, 0.000284567213, 0.00388338231, 0.0531018637, 0.193545893, 1.12837911},
      {3.74202355e-05, 0.00118558132, 0.015207326, 0.115350351, 0.504858136, 1});
}

/// Squares and cubes have become products by now. The rest has too many special cases to inline.
Lanes pow(const Lanes& x, const Lanes& y) { return callLibrary("pow", {x, y}); }

} // namespace graft::cpu
