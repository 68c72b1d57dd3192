#include "compiler/ops/rules.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace graft {
namespace {

constexpr std::array scalarOps = {
#define GRAFT_INFO(Name, name, arity, domain, cost, formula)                                       \
  ScalarOpInfo{name, arity, ScalarDomain::domain, cost},
    GRAFT_SCALAR_OPS(GRAFT_INFO)
#undef GRAFT_INFO
};

// The functions that the table's formulas call, for the two number types of the reference.
namespace reference {

using std::abs, std::atan, std::cos, std::erf, std::exp, std::expm1, std::floor, std::fmod,
    std::log, std::log1p, std::nearbyint, std::pow, std::sin, std::sqrt, std::tanh;

/// Holds every 64-bit integer, signed or not, so results are exact until they are wrapped.
struct Integer {
  __int128_t value;
  Integer(__int128_t value) : value(value) {}
  auto operator<=>(const Integer&) const = default;
  Integer operator-() const { return -value; }
  Integer operator+(Integer other) const { return value + other.value; }
  Integer operator-(Integer other) const { return value - other.value; }
  Integer operator*(Integer other) const {
    return static_cast<uint64_t>(value) * static_cast<uint64_t>(other.value);
  }
  Integer operator&(Integer other) const { return value & other.value; }
  Integer operator|(Integer other) const { return value | other.value; }
  Integer operator^(Integer other) const { return value ^ other.value; }
};

int bitsShifted(Integer count) {
  return static_cast<int>(count.value < 0 || count.value > 64 ? 64 : count.value);
}
Integer shiftLeft(Integer a, Integer count) { return a.value << bitsShifted(count); }
Integer shiftRight(Integer a, Integer count) { return a.value >> bitsShifted(count); }

double divide(double a, double b) { return a / b; }
Integer divide(Integer a, Integer b) { return b.value == 0 ? 0 : a.value / b.value; }
Integer abs(Integer a) { return a.value < 0 ? -a : a; }

template <typename Number>
Number max(Number a, Number b) {
  return a <= b ? b : b < a ? a : a + b; // The sum of unordered values is NaN.
}
template <typename Number>
Number min(Number a, Number b) {
  return a <= b ? a : b < a ? b : a + b;
}
template <typename Number>
Number select(Number condition, Number a, Number b) {
  return condition == Number(0) ? b : a;
}

template <typename Number>
Number apply(ScalarOp kind, Number a, Number b, Number c) {
  constexpr ScalarDomain foreign =
      std::is_same_v<Number, double> ? ScalarDomain::Integer : ScalarDomain::Real;
  switch (kind) {
#define GRAFT_CASE(Name, name, arity, domain, cost, formula)                                       \
  case ScalarOp::Name:                                                                             \
    if constexpr (ScalarDomain::domain != foreign)                                                 \
      return Number(formula);                                                                      \
    break;
    GRAFT_SCALAR_OPS(GRAFT_CASE)
#undef GRAFT_CASE
  }
  fail("{} is not defined for this element type", infoOf(kind).name);
}

} // namespace reference
} // namespace

const ScalarOpInfo& infoOf(ScalarOp op) { return scalarOps[static_cast<size_t>(op)]; }

std::optional<ScalarOp> parseScalarOp(std::string_view name) {
  const auto* found = std::ranges::find(scalarOps, name, &ScalarOpInfo::name);
  if (found == scalarOps.end())
    return std::nullopt;
  return static_cast<ScalarOp>(found - scalarOps.begin());
}

namespace op {

double applyReal(ScalarOp kind, double a, double b, double c) {
  return reference::apply(kind, a, b, c);
}

int64_t applyInteger(ScalarOp kind, DType dtype, int64_t a, int64_t b, int64_t c) {
  const auto widen = [&](int64_t bits) {
    return dtype == DType::U64 ? reference::Integer(static_cast<uint64_t>(bits)) : bits;
  };
  return static_cast<int64_t>(reference::apply(kind, widen(a), widen(b), widen(c)).value);
}

Types Scalar::infer(const Types& operands) const {
  const ScalarOpInfo& info = infoOf(kind);
  expectOperands(operands, info.arity);
  const bool selects = info.domain == ScalarDomain::Selection;
  if (selects && operands[0].dtype != DType::Bool)
    fail("needs a boolean condition, not {}", toString(operands[0]));
  if (info.domain == ScalarDomain::Real)
    expectFloat(operands[0]);
  if (info.domain == ScalarDomain::Integer)
    expectInteger(operands[0]);
  Shape shape;
  for (size_t i = 0; i < operands.size(); ++i) {
    if (i > 0 || !selects)
      expectSameDType(operands[i], operands.back());
    shape = broadcastShapes(shape, operands[i].shape);
  }
  return {{info.domain == ScalarDomain::Comparison ? DType::Bool : operands.back().dtype, shape}};
}

Array Scalar::evaluate(const Arrays& operands, const Type& result) const {
  if (kind == ScalarOp::Copy)
    return operands[0];
  const auto mapElements = [&](auto read, auto apply) {
    std::vector<decltype((Array().*read)())> values;
    for (const Array& operand : operands)
      values.push_back((operand.broadcastTo(result.shape).*read)());
    auto& a = values.front();
    const auto &b = values[values.size() / 2], &c = values.back();
    for (size_t i = 0; i < a.size(); ++i)
      a[i] = apply(a[i], b[i], c[i]);
    return std::move(a);
  };
  const DType dtype = operands.back().dtype();
  if (isFloat(dtype))
    return Array::fromReals(result.dtype, result.shape,
                            mapElements(&Array::reals, [&](double a, double b, double c) {
                              return applyReal(kind, a, b, c);
                            }));
  return Array::fromIntegers(result.dtype, result.shape,
                             mapElements(&Array::integers, [&](int64_t a, int64_t b, int64_t c) {
                               return applyInteger(kind, dtype, a, b, c);
                             }));
}

Types Cast::infer(const Types& operands) const {
  expectOperands(operands, 1);
  return {{to, operands[0].shape}};
}

Array Cast::evaluate(const Arrays& operands, const Type& result) const {
  if (isFloat(operands[0].dtype()) || isFloat(to))
    return Array::fromReals(to, result.shape, operands[0].reals());
  return Array::fromIntegers(to, result.shape, operands[0].integers());
}

Types BitCast::infer(const Types& operands) const {
  expectOperands(operands, 1);
  if (byteWidth(to) != byteWidth(operands[0].dtype) || to == DType::Bool ||
      operands[0].dtype == DType::Bool)
    fail("cannot read the bits of {} as {}", toString(operands[0]), toString(to));
  return {{to, operands[0].shape}};
}

Array BitCast::evaluate(const Arrays& operands, const Type& result) const {
  const std::span<const std::byte> bytes = operands[0].bytes();
  return {to, result.shape, std::vector(bytes.begin(), bytes.end())};
}

Types Dropout::infer(const Types& operands) const {
  expectOperands(operands, 1);
  if (std::isnan(rate) || rate < 0 || rate > 1)
    fail("rate {} is not between 0 and 1", rate);
  return {{operands[0].dtype, operands[0].shape}};
}

Array Dropout::evaluate(const Arrays& operands, const Type& /*result*/) const {
  return operands[0];
}

Types BatchNorm::infer(const Types& operands) const {
  expectOperands(operands, 5);
  const Type& x = operands[0];
  expectFloat(x);
  expectAxis(x, 1);
  for (size_t i = 1; i < operands.size(); ++i)
    if (!operands[i].matches({x.dtype, {x.shape[1]}}))
      fail("{} does not hold one value for each channel of {}", toString(operands[i]), toString(x));
  return {{x.dtype, x.shape}};
}

Array BatchNorm::evaluate(const Arrays& operands, const Type& result) const {
  std::vector<double> x = operands[0].reals();
  const std::vector<double> scale = operands[1].reals(), bias = operands[2].reals(),
                            mean = operands[3].reals(), variance = operands[4].reals();
  const int64_t plane = rowMajorStrides(result.shape)[1];
  for (size_t i = 0; i < x.size(); ++i) {
    const size_t c = i / plane % scale.size();
    x[i] = (x[i] - mean[c]) / std::sqrt(variance[c] + epsilon) * scale[c] + bias[c];
  }
  return Array::fromReals(result.dtype, result.shape, x);
}

} // namespace op
} // namespace graft
