#include "frontend/arranging.h"
#include "frontend/mathematics.h"
#include "frontend/onnx/call.h"

#include <cmath>

namespace graft::onnx {
namespace {

template <Tensor (*Function)(const Tensor&)>
Results inSeveralSteps(Call& call) {
  const Tensor x = call.input(0);
  return cast(Function(widened(x)), x.dtype());
}

template <auto Function>
Results binary(Call& call) {
  const Tensor a = call.input(0), b = call.input(1);
  return Function(a, b);
}

template <auto Function>
Results variadic(Call& call) {
  const Tensors inputs = call.allInputs();
  Tensor result = inputs[0];
  for (const Tensor& input : std::span(inputs).subspan(1))
    result = Function(result, input);
  return result;
}

Tensor identity(const Tensor& x) { return x; }
Tensor reciprocal(const Tensor& x) { return 1 / x; }
Tensor negate(const Tensor& x) { return -x; }
Tensor add(const Tensor& a, const Tensor& b) { return a + b; }
Tensor multiply(const Tensor& a, const Tensor& b) { return a * b; }
Tensor divide(const Tensor& a, const Tensor& b) { return a / b; }
Tensor subtract(const Tensor& a, const Tensor& b) { return a - b; }

Results importMean(Call& call) {
  return variadic<add>(call).tensors[0] / static_cast<double>(call.allInputs().size());
}

/// The exponent, if it is one small whole number. Multiplying is then exact, and much quicker.
std::optional<int> smallWholeExponent(const Tensor& exponent) {
  const Array* constant = exponent.value()->constant();
  if (constant == nullptr || constant->size() != 1)
    return std::nullopt;
  const double value = constant->reals()[0];
  return value == 1 || value == 2 || value == 3 || value == 4 ? std::optional<int>(value)
                                                              : std::nullopt;
}

Results importPow(Call& call) {
  const Tensor base = call.input(0), exponent = call.input(1);
  if (const std::optional<int> factors = smallWholeExponent(exponent)) {
    Tensor power = base;
    for (int factor = 1; factor < *factors; ++factor)
      power = power * base;
    return broadcast(power, broadcastShapes(base.shape(), exponent.shape()));
  }
  if (isFloat(base.dtype())) {
    const Tensor wide = widened(base);
    return cast(pow(wide, cast(exponent, wide.dtype())), base.dtype());
  }
  if (isFloat(exponent.dtype()))
    return cast(pow(cast(base, DType::F64), cast(exponent, DType::F64)), base.dtype());
  return integerPower(base, exponent);
}

Results importMod(Call& call) {
  const Tensor a = call.input(0), b = call.input(1);
  const Tensor remainder = isFloat(a.dtype()) ? fmod(a, b) : a - a / b * b;
  if (call.flag("fmod"))
    return remainder;
  // The result takes the divisor's sign, even where it is zero.
  const Tensor divisorSign = sign(b);
  const Tensor opposite = less(sign(remainder) * divisorSign, 0);
  const Tensor y = where(opposite, remainder + b, remainder);
  return isFloat(a.dtype()) ? abs(y) * divisorSign : y;
}

Results importWhere(Call& call) { return where(call.input(0), call.input(1), call.input(2)); }

Results castTo(Call& call, DType dtype) {
  // These concern only the 8-bit floats.
  call.ignore("saturate");
  call.ignore("round_mode");
  return cast(call.input(0), dtype);
}

Results importCast(Call& call) {
  return castTo(call, supportedDType(call.required<int64_t>("to")));
}
Results importCastLike(Call& call) { return castTo(call, call.input(1).dtype()); }

Results importBitCast(Call& call) {
  const Tensor x = call.input(0);
  const DType dtype = supportedDType(call.required<int64_t>("to"));
  // A boolean is a byte of 0 or 1.
  const auto asNumbers = [](DType each) { return each == DType::Bool ? DType::U8 : each; };
  return cast(bitCast(cast(x, asNumbers(x.dtype())), asNumbers(dtype)), dtype);
}

Results importBitShift(Call& call) {
  call.required<std::string>("direction");
  return call.choice("direction", {"LEFT", "RIGHT"}) == "LEFT" ? binary<dsl::shiftLeft>(call)
                                                               : binary<dsl::shiftRight>(call);
}

Results importIsInf(Call& call) {
  const Tensor x = call.input(0), never = filled(call.scope(), DType::Bool, x.shape(), 0);
  const Tensor high = call.flag("detect_positive", true) ? equal(x, HUGE_VAL) : never;
  return logicalOr(high, call.flag("detect_negative", true) ? equal(x, -HUGE_VAL) : never);
}

} // namespace

OpTable elementwiseOps() {
  return {
      {"Abs", unary<dsl::abs>},
      {"Acos", inSeveralSteps<dsl::acos>},
      {"Acosh", inSeveralSteps<dsl::acosh>},
      {"Add", binary<add>},
      {"And", binary<dsl::logicalAnd>},
      {"Asin", inSeveralSteps<dsl::asin>},
      {"Asinh", inSeveralSteps<dsl::asinh>},
      {"Atan", unary<dsl::atan>},
      {"Atanh", inSeveralSteps<dsl::atanh>},
      {"BitCast", importBitCast},
      {"BitShift", importBitShift},
      {"BitwiseAnd", binary<dsl::bitwiseAnd>},
      {"BitwiseNot", unary<dsl::bitwiseNot>},
      {"BitwiseOr", binary<dsl::bitwiseOr>},
      {"BitwiseXor", binary<dsl::bitwiseXor>},
      {"Cast", importCast},
      {"CastLike", importCastLike},
      {"Ceil", unary<dsl::ceil>},
      {"Cos", unary<dsl::cos>},
      {"Cosh", inSeveralSteps<dsl::cosh>},
      {"Div", binary<divide>},
      {"Equal", binary<dsl::equal>},
      {"Erf", unary<dsl::erf>},
      {"Exp", unary<dsl::exp>},
      {"Expm1", unary<dsl::expm1>},
      {"Floor", unary<dsl::floor>},
      {"Greater", binary<dsl::greater>},
      {"GreaterOrEqual", binary<dsl::greaterEqual>},
      {"Identity", unary<identity>},
      {"IsInf", importIsInf},
      {"IsNaN", unary<dsl::isNaN>},
      {"Less", binary<dsl::less>},
      {"LessOrEqual", binary<dsl::lessEqual>},
      {"Log", unary<dsl::log>},
      {"Log1p", unary<dsl::log1p>},
      {"Max", variadic<dsl::max>},
      {"Mean", importMean},
      {"Min", variadic<dsl::min>},
      {"Mod", importMod},
      {"Mul", binary<multiply>},
      {"Neg", unary<negate>},
      {"Not", unary<dsl::logicalNot>},
      {"Or", binary<dsl::logicalOr>},
      {"Pow", importPow},
      {"Reciprocal", unary<reciprocal>},
      {"Round", unary<dsl::round>},
      {"Sign", unary<dsl::sign>},
      {"Sin", unary<dsl::sin>},
      {"Sinh", inSeveralSteps<dsl::sinh>},
      {"Sqrt", unary<dsl::sqrt>},
      {"Sub", binary<subtract>},
      {"Sum", variadic<add>},
      {"Tan", inSeveralSteps<dsl::tan>},
      {"Tanh", unary<dsl::tanh>},
      {"Where", importWhere},
      {"Xor", binary<dsl::logicalXor>},
  };
}

} // namespace graft::onnx
