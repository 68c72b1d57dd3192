#include "frontend/arranging.h"
#include "frontend/mathematics.h"
#include "frontend/onnx/call.h"

#include <cfloat>

namespace graft::onnx {
namespace {

Tensor mish(const Tensor& x) { return x * tanh(softplus(x)); }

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
  const Tensor x = call.input(0);
  return leakyRelu(x, within(x, call.input(1)));
}

Results importThresholdedRelu(Call& call) {
  return thresholdedRelu(call.input(0), call.real("alpha", 1));
}

Results importShrink(Call& call) {
  const Tensor given = call.input(0), x = isFloat(given.dtype()) ? given : cast(given, DType::F64);
  const double bias = call.real("bias", 0), limit = call.real("lambd", 0.5);
  const Tensor unlessLow = where(lessEqual(x, limit), 0, x - bias);
  return cast(where(less(x, -limit), x + bias, unlessLow), given.dtype());
}

Results importElu(Call& call) { return elu(call.input(0), call.real("alpha", 1)); }

Results importSelu(Call& call) {
  return elu(call.input(0), call.real("alpha", 1.67326319F)) * call.real("gamma", 1.05070102F);
}

Results importCelu(Call& call) {
  const Tensor x = widened(call.input(0));
  const double alpha = call.real("alpha", 1);
  const Tensor below = min((exp(x / alpha) - 1) * alpha, 0);
  return cast(relu(x) + below, call.input(0).dtype());
}

Results importHardSigmoid(Call& call) {
  return hardSigmoid(call.input(0), call.real("alpha", 0.2F), call.real("beta", 0.5));
}

Tensor swishOf(Call& call, const Tensor& x) {
  const double alpha = call.real("alpha", 1);
  return alpha == 1 ? silu(x) : x * sigmoid(x * alpha);
}

Tensor geluOf(Call& call, const Tensor& x) {
  return call.choice("approximate", {"none", "tanh"}) == "tanh" ? geluByTanh(x) : gelu(x);
}

using Activation = Tensor (*)(Call&, const Tensor&);

template <Activation Function>
Results alone(Call& call) {
  return Function(call, call.input(0));
}

template <Activation Function>
Results asGate(Call& call) {
  const Tensor gate = call.input(0), values = call.inputOfShape(1, gate.shape());
  return cast(Function(call, widened(gate)) * widened(values), gate.dtype());
}

Results importDropout(Call& call) {
  double rate = 0.5;
  if (call.opset() < 12)
    rate = call.real("ratio", rate);
  // Outside training the rate does nothing, so it need not be known.
  else if (call.hasInput(1) && call.known(call.input(1)) != nullptr)
    rate = call.constant(1).reshaped({}).reals()[0];
  if (call.hasInput(2) && call.integers(2) != Ints{0} && rate != 0)
    fail("training mode is not supported; export the model in evaluation mode");
  call.ignore("seed");
  const Tensor y = dropout(call.input(0), rate);
  // What the mask holds outside training was not specified until opset 12.
  if (call.opset() < 12)
    return y;
  return Tensors{y, filled(call.scope(), DType::Bool, y.shape(), 1)};
}

} // namespace

OpTable activationOps() {
  return {
      {"Celu", importCelu},
      {"Clip", importClip},
      {"Dropout", importDropout},
      {"Elu", importElu},
      {"GeGLU", asGate<geluOf>},
      {"Gelu", alone<geluOf>},
      {"HardSigmoid", importHardSigmoid},
      {"HardSwish", unary<dsl::hardSwish>},
      {"LeakyRelu", importLeakyRelu},
      {"Mish", unary<mish>},
      {"PRelu", importPRelu},
      {"Relu", unary<dsl::relu>},
      {"Selu", importSelu},
      {"Shrink", importShrink},
      {"Sigmoid", unary<dsl::sigmoid>},
      {"Softplus", unary<dsl::softplus>},
      {"Softsign", unary<dsl::softsign>},
      {"SwiGLU", asGate<swishOf>},
      {"Swish", alone<swishOf>},
      {"ThresholdedRelu", importThresholdedRelu},
  };
}

} // namespace graft::onnx
