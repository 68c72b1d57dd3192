#include "codegen/cpu/activations.h"

#include "codegen/cpu/avx512.h"

#include <array>
#include <cmath>
#include <numbers>

namespace graft::cpu {
namespace {

constexpr int pieces = 16, coefficients = 5;
/// The normal distribution has rounded to 1 where the last piece begins.
constexpr double pieceWidth = 0.37;
using Polynomial = std::array<double, coefficients>; ///< Lowest power first.

/// Through the Chebyshev points of the piece around `middle`.
Polynomial interpolate(double (*function)(double), double middle) {
  const auto point = [&](int i) {
    return middle + pieceWidth / 2 * std::cos(std::numbers::pi * (i + 0.5) / coefficients);
  };
  Polynomial sum{};
  for (int i = 0; i < coefficients; ++i) {
    Polynomial basis{function(point(i))};
    for (int other = 0; other < coefficients; ++other)
      for (int power = coefficients; other != i && power-- > 0;)
        basis[power] = ((power > 0 ? basis[power - 1] : 0) - point(other) * basis[power]) /
                       (point(i) - point(other));
    std::ranges::transform(sum, basis, sum.begin(), std::plus());
  }
  return sum;
}

/// x / 2 + |x| (Φ(|x|) - 1/2). Each lane picks its piece's coefficients out of whole registers.
Lanes gelu(const Lanes& x) {
  static const auto table = [] {
    std::array<std::array<double, pieces>, coefficients> rows{};
    for (int piece = 0; piece + 1 < pieces; ++piece) {
      const Polynomial fit = interpolate(
          [](double a) { return std::erf(a / std::numbers::sqrt2) / 2; }, piece * pieceWidth);
      for (int power = 0; power < coefficients; ++power)
        rows[power][piece] = fit[power];
    }
    rows[0].back() = 0.5;
    return rows;
  }();
  const Lanes size = abs(x), clamped = min(size, x.number((pieces - 1) * pieceWidth));
  const Lanes piece = multiplyAdd(clamped, x.number(1 / pieceWidth), x.number(0x1p23));
  Lanes sum = pickByLowBits(table.back(), piece);
  for (int power = coefficients - 1; power-- > 0;)
    sum = multiplyAdd(sum, clamped, pickByLowBits(table[power], piece));
  return multiplyAdd(size, sum, x * x.number(0.5));
}

/// x / (1 + exp(-slope x)). Rounding the exponent costs digits only where the result is tiny.
Lanes silu(const Lanes& x, double slope) {
  const Lanes exponent = x * x.number(-slope * std::numbers::log2e);
  const Lanes power = polynomial(fractionOf(exponent), {0.00186713057, 0.00901702925, 0.0557999139,
                                                        0.24016445, 0.693151312, 1});
  return divide(x, 1 + timesPowerOfTwo(power, exponent));
}

/// The same without AVX-512. With 2^f as (even + odd) / (even - odd), the one division serves for
/// the power too. At the ends of the clamp, the bits of 2^n are those of zero and of infinity.
Lanes siluByRatio(const Lanes& x, double slope) {
  const double scale = -slope * std::numbers::log2e;
  const auto [least, most] = std::minmax({-127 / scale, 128 / scale});
  const Lanes clamped = min(max(x, x.number(least)), x.number(most));
  // Adding this leaves n + 127, rounded, in the lowest bits.
  const Lanes rounder = x.number(0x1.8p23 + 127);
  const Lanes rounded = multiplyAdd(clamped, x.number(scale), rounder);
  const Lanes f = multiplyAdd(clamped, x.number(scale), rounder - rounded);
  const Lanes power = (rounded.bitsAs(DType::U32) << 23).bitsAs(x.dtype);
  // Both parts are halved, so that the numerator cannot overflow.
  constexpr double odd = 0.173285712;
  const Lanes even = polynomial(f * f, {0.0199687616, 0.5});
  const Lanes below = multiplyAdd(f, x.number(-odd), even);
  return divide(x * below, multiplyAdd(power, multiplyAdd(f, x.number(odd), even), below));
}

/// Reads an expression as products and sums of literals, through operations with one user.
class Matcher {
public:
  explicit Matcher(const Expression& expression)
      : expression_(expression), users_(expression.size()) {
    for (const Operation& operation : expression)
      for (size_t operand : operation.operands)
        ++users_[operand];
  }

  struct Product {
    double scale = 1;
    std::vector<size_t> factors;
  };

  Product productOf(std::span<const size_t> operands) const {
    Product product;
    for (size_t operand : operands) {
      const Product part = isOnly(operand, ScalarOp::Mul) ? productOf(operandsOf(operand))
                           : literalAt(operand)           ? Product{*literalAt(operand)}
                                                          : Product{1, {operand}};
      product.scale *= part.scale;
      product.factors.insert(product.factors.end(), part.factors.begin(), part.factors.end());
    }
    return product;
  }

  /// The s of `op(s * x)`.
  std::optional<double> slopeOf(size_t number, ScalarOp op, size_t x) const {
    if (!isOnly(number, op))
      return std::nullopt;
    const Product argument = productOf(operandsOf(number));
    return argument.factors == std::vector{x} ? std::optional(argument.scale) : std::nullopt;
  }

  /// The s of `s * erf(x / √2) + s`.
  std::optional<double> heightOfNormal(size_t number, size_t x) const {
    if (!isOnly(number, ScalarOp::Add))
      return std::nullopt;
    const Product curve = productOf(operandsOf(number).first(1));
    if (curve.factors.size() != 1 || literalAt(operandsOf(number)[1]) != curve.scale)
      return std::nullopt;
    const double slope = slopeOf(curve.factors[0], ScalarOp::Erf, x).value_or(0);
    return std::abs(slope * std::numbers::sqrt2 - 1) < 2e-7 ? std::optional(curve.scale)
                                                            : std::nullopt;
  }

private:
  std::span<const size_t> operandsOf(size_t number) const { return expression_[number].operands; }
  bool isOnly(size_t number, ScalarOp op) const {
    return expression_[number].kind == Operation::Kind::Apply && expression_[number].op == op &&
           users_[number] == 1;
  }
  std::optional<double> literalAt(size_t number) const {
    const Operation& operation = expression_[number];
    return operation.kind == Operation::Kind::Literal ? std::optional(operation.literal.reals()[0])
                                                      : std::nullopt;
  }

  const Expression& expression_;
  std::vector<int> users_;
};

bool isModerate(double factor) { return std::abs(factor) > 1e-6 && std::abs(factor) < 1e6; }

} // namespace

std::optional<Lanes> wholeActivation(const Expression& expression, size_t number,
                                     const std::vector<Lanes>& values) {
  const Operation& last = expression[number];
  if (last.kind != Operation::Kind::Apply || last.op != ScalarOp::Mul ||
      values[last.operands[0]].dtype != DType::F32)
    return std::nullopt;
  const Matcher matcher(expression);
  auto [scale, factors] = matcher.productOf(last.operands);
  if (factors.size() != 2 || !isModerate(scale))
    return std::nullopt;
  const auto [x, gate] = std::minmax(factors[0], factors[1]);
  const bool hasAvx512 = suitsAvx512(values[x]);
  if (const auto slope = matcher.slopeOf(gate, ScalarOp::Sigmoid, x); slope && isModerate(*slope))
    return (hasAvx512 ? silu : siluByRatio)(values[x], *slope) * values[x].number(scale);
  if (const auto height = matcher.heightOfNormal(gate, x);
      hasAvx512 && height && isModerate(*height))
    return gelu(values[x]) * values[x].number(2 * *height * scale);
  return std::nullopt;
}

} // namespace graft::cpu
