#include "codegen/cpu/avx512.h"

#include <cmath>
#include <numbers>

// Single precision is computed in the lanes, to within a few units in the last place. The
// polynomials are Taylor series, or minimax fits on the ranges given. Double precision calls the C
// library.

namespace graft::cpu {
namespace {

constexpr int fractionBits = 23;

bool isDouble(const Lanes& x) { return x.dtype == DType::F64; }

Lanes callLibrary(const std::string& name, const std::vector<Lanes>& arguments) {
  const Lanes& x = arguments[0];
  std::vector<Lanes> results;
  for (int lane = 0; lane < x.count(); ++lane) {
    std::vector<Lanes> scalars = arguments;
    for (Lanes& scalar : scalars)
      scalar = scalar.part(lane, 1);
    results.push_back(call(isDouble(x) ? name : name + "f", x.dtype, 1, scalars));
  }
  return concatenate(results);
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

/// x / 2π less the nearest whole number, in double precision and for x of any size. Each piece of
/// 1 / 2π but the last has 29 bits, so its product with x is exact, as is that product's fraction.
Lanes turnsOf(const Lanes& x) {
  const auto fraction = [](const Lanes& y) { return y - floor(0.5 + y); };
  const Lanes wide = x.to(DType::F64);
  Lanes turns = wide.number(0);
  for (double piece : {0x1.45f306dp-3, 0x1.9391054p-32, 0x1.4fe13abp-61, 0x1.d1f534dp-90,
                       0x1.b81b6c5p-119, 0x1.5993c439041fep-150})
    turns = turns + fraction(wide * wide.number(piece));
  return fraction(turns);
}

/// For up to a quarter of a turn either way.
Lanes sineOfTurns(const Lanes& turns) {
  const Lanes r = (turns * turns.number(2 * std::numbers::pi)).to(DType::F32);
  return r * polynomial(r * r, {1.0 / 6227020800, -1.0 / 39916800, 1.0 / 362880, -1.0 / 5040,
                                1.0 / 120, -1.0 / 6, 1});
}

} // namespace

Lanes polynomial(const Lanes& x, std::initializer_list<double> coefficients) {
  std::optional<Lanes> sum;
  for (double coefficient : coefficients)
    sum = sum ? multiplyAdd(*sum, x, x.number(coefficient)) : x.number(coefficient);
  return *sum;
}

/// exp(x) = 2^n exp(r), with |r| <= ln(2) / 2. At the ends of the clamp, the bits of 2^(n - 1) are
/// those of zero and of infinity.
Lanes exp(const Lanes& x) {
  if (isDouble(x))
    return callLibrary("exp", {x});
  const Lanes clamped = min(max(x, x.number(suitsAvx512(x) ? -104 : -87.3)), x.number(89.5));
  const auto reducedPower = [&](const Lanes& n, double scale) {
    return polynomial(multiplyAdd(n, x.number(-std::numbers::ln2), clamped),
                      {scale * 0.00829029546, scale * 0.0418981309, scale * 0.166676377,
                       scale * 0.499991481, scale * 0.999999706, scale});
  };
  if (suitsAvx512(x)) {
    const Lanes n = nearbyint(clamped * x.number(std::numbers::log2e));
    return timesPowerOfTwo(reducedPower(n, 1), n);
  }
  // Adding this leaves n + 126, rounded, in the lowest bits.
  constexpr double rounder = 0x1.8p23 + 126;
  const Lanes rounded = multiplyAdd(clamped, x.number(std::numbers::log2e), x.number(rounder));
  const Lanes halfPower = (rounded.bitsAs(DType::U32) << fractionBits).bitsAs(x.dtype);
  return halfPower * reducedPower(rounded - x.number(rounder), 2);
}

/// log(2^n m) = n ln(2) + 2 atanh((m - 1) / (m + 1)), with m between 1/√2 and √2.
Lanes log(const Lanes& x) {
  if (isDouble(x))
    return callLibrary("log", {x});
  const Lanes bits = x.bitsAs(DType::I32);
  const Lanes offset = bits - x.number(std::numbers::sqrt2 / 2).bitsAs(DType::I32);
  const Lanes n = offset >> fractionBits;
  const Lanes m = (bits - n * n.number(1 << fractionBits)).bitsAs(x.dtype);
  const Lanes s = divide(m - x.number(1), m + x.number(1));
  const Lanes series = polynomial(s * s, {2.0 / 9, 2.0 / 7, 2.0 / 5, 2.0 / 3, 2}) * s;
  const Lanes finite = multiplyAdd(n.to(x.dtype), x.number(std::numbers::ln2), series);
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

Lanes expm1(const Lanes& x) {
  if (isDouble(x))
    return callLibrary("expm1", {x});
  const Lanes series = x * polynomial(x, {1.0 / 362880, 1.0 / 40320, 1.0 / 5040, 1.0 / 720,
                                          1.0 / 120, 1.0 / 24, 1.0 / 6, 0.5, 1});
  return select(abs(x) < x.number(std::numbers::ln2), series, exp(x) - x.number(1));
}

/// The ratio makes up for what rounding 1 + x lost.
Lanes log1p(const Lanes& x) {
  if (isDouble(x))
    return callLibrary("log1p", {x});
  const Lanes sum = 1 + x, kept = sum - x.number(1);
  const Lanes ratio = select(kept == x, x.number(1), divide(x, kept));
  return select(kept == x.number(0), x, log(sum) * ratio);
}

Lanes sin(const Lanes& x) {
  if (isDouble(x))
    return callLibrary("sin", {x});
  const Lanes turns = turnsOf(x), half = turns.number(0.5);
  return sineOfTurns(max(min(turns, half - turns), -half - turns));
}

Lanes cos(const Lanes& x) {
  if (isDouble(x))
    return callLibrary("cos", {x});
  return sineOfTurns(0.25 + -abs(turnsOf(x)));
}

/// From the nearest of 0, π/4 and π/2, which leaves a tangent of at most √2 - 1.
Lanes atan(const Lanes& x) {
  if (isDouble(x))
    return callLibrary("atan", {x});
  using std::numbers::pi, std::numbers::sqrt2;
  const Lanes a = abs(x), one = x.number(1);
  const Lanes isSteep = x.number(sqrt2 + 1) < a, isMiddling = x.number(sqrt2 - 1) < a;
  const auto choose = [&](const Lanes& flat, const Lanes& middling, const Lanes& steep) {
    return select(isSteep, steep, select(isMiddling, middling, flat));
  };
  const Lanes t = divide(choose(a, a - one, x.number(-1)), choose(one, a + one, a));
  const Lanes angle = choose(x.number(0), x.number(pi / 4), x.number(pi / 2)) +
                      t * polynomial(t * t, {1.0 / 17, -1.0 / 15, 1.0 / 13, -1.0 / 11, 1.0 / 9,
                                             -1.0 / 7, 1.0 / 5, -1.0 / 3, 1});
  return select(x < x.number(0), -angle, angle);
}

/// An exact remainder takes a loop as long as the difference of the exponents.
Lanes fmod(const Lanes& x, const Lanes& y) { return callLibrary("fmod", {x, y}); }

/// Squares and cubes have become products by now. The rest has too many special cases to inline.
Lanes pow(const Lanes& x, const Lanes& y) { return callLibrary("pow", {x, y}); }

} // namespace graft::cpu
