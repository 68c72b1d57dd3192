#include "frontend/onnx/call.h"

#include <cfloat>

namespace graft::onnx {
namespace {

template <Tensor (*Function)(const Tensor&)>
Results unary(Call& call) {
  return Function(call.input(0));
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
Tensor softsign(const Tensor& x) { return x / (abs(x) + 1); }
Tensor mish(const Tensor& x) { return x * tanh(softplus(x)); }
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
  if (!isFloat(base.dtype()))
    fail("an integer base is supported only with a constant exponent from 1 to 4");
  return pow(base, cast(exponent, base.dtype()));
}

Results importMod(Call& call) {
  const Tensor a = call.input(0), b = call.input(1);
  if (isFloat(a.dtype()))
    fail("only integers are supported");
  const Tensor remainder = a - a / b * b;
  if (call.flag("fmod"))
    return remainder;
  // The result takes the divisor's sign.
  const Tensor divisorSign = sign(b);
  const Tensor opposite = less(sign(remainder) * divisorSign, 0);
  return where(opposite, remainder + b, remainder);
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

Results importClip(Call& call) {
  Tensor x = call.input(0);
  if (call.opset() < 11)
    return clip(x, call.real("min", -FLT_MAX), call.real("max", FLT_MAX));
  if (call.hasInput(1))
    x = max(x, call.scalarInput(1));
  return call.hasInput(2) ? min(x, call.scalarInput(2)) : x;
}

Results importLeakyRelu(Call& call) { return leakyRelu(call.input(0), call.real("alpha", 0.01F)); }

Results importPRelu(Call& call) {
  const Tensor x = call.input(0), slope = call.input(1);
  if (broadcastShapes(x.shape(), slope.shape()) != x.shape())
    fail("a slope of {} does not broadcast to {}", toString(slope.shape()), toString(x.shape()));
  return leakyRelu(x, slope);
}

Results importThresholdedRelu(Call& call) {
  const Tensor x = call.input(0);
  return where(greater(x, call.real("alpha", 1)), x, 0);
}

Results importElu(Call& call) { return elu(call.input(0), call.real("alpha", 1)); }

Results importSelu(Call& call) {
  return elu(call.input(0), call.real("alpha", 1.67326319F)) * call.real("gamma", 1.05070102F);
}

Results importCelu(Call& call) {
  const Tensor x = call.input(0);
  const double alpha = call.real("alpha", 1);
  const Tensor below = min((exp(x / alpha) - 1) * alpha, 0);
  return relu(x) + below;
}

Results importHardSigmoid(Call& call) {
  return hardSigmoid(call.input(0), call.real("alpha", 0.2F), call.real("beta", 0.5));
}

Results importSwish(Call& call) {
  const Tensor x = call.input(0);
  const double alpha = call.real("alpha", 1);
  return alpha == 1 ? silu(x) : x * sigmoid(x * alpha);
}

Results importGelu(Call& call) {
  const Tensor x = call.input(0);
  return call.choice("approximate", {"none", "tanh"}) == "tanh" ? geluByTanh(x) : gelu(x);
}

Results importDropout(Call& call) {
  double rate = 0.5;
  if (call.opset() < 12)
    rate = call.real("ratio", rate);
  else if (call.hasInput(1))
    rate = call.constant(1).reshaped({}).reals()[0];
  if (call.hasInput(2) && call.integers(2) != Ints{0} && rate != 0)
    fail("training mode is not supported; export the model in evaluation mode");
  call.ignore("seed");
  const Tensor y = dropout(call.input(0), rate);
  // What the mask holds outside training was not specified until opset 12.
  if (call.opset() < 12)
    return y;
  return Tensors{y, broadcast(call.scope().constant(Array::filled(DType::Bool, {}, 1)), y.shape())};
}

} // namespace

OpTable elementwiseOps() {
  return {
      {"Abs", unary<dsl::abs>},
      {"Add", binary<add>},
      {"And", binary<dsl::logicalAnd>},
      {"Cast", importCast},
      {"CastLike", importCastLike},
      {"Ceil", unary<dsl::ceil>},
      {"Celu", importCelu},
      {"Clip", importClip},
      {"Div", binary<divide>},
      {"Dropout", importDropout},
      {"Elu", importElu},
      {"Equal", binary<dsl::equal>},
      {"Erf", unary<dsl::erf>},
      {"Exp", unary<dsl::exp>},
      {"Floor", unary<dsl::floor>},
      {"Gelu", importGelu},
      {"Greater", binary<dsl::greater>},
      {"GreaterOrEqual", binary<dsl::greaterEqual>},
      {"HardSigmoid", importHardSigmoid},
      {"HardSwish", unary<dsl::hardSwish>},
      {"Identity", unary<identity>},
      {"LeakyRelu", importLeakyRelu},
      {"Less", binary<dsl::less>},
      {"LessOrEqual", binary<dsl::lessEqual>},
      {"Log", unary<dsl::log>},
      {"Max", variadic<dsl::max>},
      {"Mean", importMean},
      {"Min", variadic<dsl::min>},
      {"Mish", unary<mish>},
      {"Mod", importMod},
      {"Mul", binary<multiply>},
      {"Neg", unary<negate>},
      {"Not", unary<dsl::logicalNot>},
      {"Or", binary<dsl::logicalOr>},
      {"PRelu", importPRelu},
      {"Pow", importPow},
      {"Reciprocal", unary<reciprocal>},
      {"Relu", unary<dsl::relu>},
      {"Round", unary<dsl::round>},
      {"Selu", importSelu},
      {"Sigmoid", unary<dsl::sigmoid>},
      {"Sign", unary<dsl::sign>},
      {"Softplus", unary<dsl::softplus>},
      {"Softsign", unary<softsign>},
      {"Sqrt", unary<dsl::sqrt>},
      {"Sub", binary<subtract>},
      {"Sum", variadic<add>},
      {"Swish", importSwish},
      {"Tanh", unary<dsl::tanh>},
      {"ThresholdedRelu", importThresholdedRelu},
      {"Where", importWhere},
      {"Xor", binary<dsl::logicalXor>},
  };
}

} // namespace graft::onnx
