#include "frontend/onnx/call.h"

namespace graft::onnx {
namespace {

/// Refuses an operand that would make the result larger than `x`.
Tensor within(const Tensor& x, const Tensor& operand) {
  if (broadcastShapes(x.shape(), operand.shape()) != x.shape())
    fail("{} does not broadcast to {}", toString(operand.shape()), toString(x.shape()));
  return operand;
}

Tensor scaled(const Tensor& x, double factor) { return factor == 1 ? x : x * factor; }

double epsilonOf(Call& call) { return call.real("epsilon", 1e-5F); }

Results importMatMul(Call& call) { return matmul(call.input(0), call.input(1)); }

Results importGemm(Call& call) {
  const auto matrix = [&](size_t index, std::string_view transposed) {
    const Tensor x = call.input(index);
    if (x.rank() != 2)
      fail("{} is not a matrix", toString(x.shape()));
    return call.flag(transposed) ? transpose(x) : x;
  };
  const Tensor a = matrix(0, "transA"), b = matrix(1, "transB");
  const Tensor y = scaled(matmul(a, b), call.real("alpha", 1));
  const double beta = call.real("beta", 1);
  if (!call.hasInput(2))
    return y;
  const Tensor c = within(y, call.input(2));
  return beta == 0 ? y : y + scaled(c, beta);
}

Results importBatchNormalization(Call& call) {
  // Before opset 14, asking for the statistics is what turns training on.
  if (call.flag("training_mode") || (call.opset() < 14 && call.outputCount() > 1))
    fail("training mode is not supported; export the model in evaluation mode");
  if (!call.flag("spatial", true))
    fail("statistics for each position (spatial = 0) are not supported");
  call.ignore("momentum");
  Tensors inputs = call.allInputs();
  // The statistics may be of a wider type than the data.
  const DType dtype = inputs[0].dtype();
  DType widest = dtype;
  for (const Tensor& input : inputs)
    if (byteWidth(input.dtype()) > byteWidth(widest))
      widest = input.dtype();
  for (Tensor& input : inputs)
    input = cast(input, widest);
  return cast(call.scope().apply(op::BatchNorm{epsilonOf(call)}, inputs), dtype);
}

/// `standardise` works in at least 32 bits, which is all that `stash_type` can ask of a float.
void checkStashType(Call& call, const Tensor& x) {
  if (dtypeOf(call.integer("stash_type", codeOf(DType::F32))) == DType::F64 &&
      x.dtype() != DType::F64)
    fail("a stash_type of double is not supported");
}

Results importLayerNormalization(Call& call) {
  const Tensor x = call.input(0);
  checkStashType(call, x);
  const Ints axes = axesFrom(x, x.axis(call.integer("axis", -1)));
  const Tensor y = standardise(x, axes, epsilonOf(call)) * within(x, call.input(1));
  return call.hasInput(2) ? y + within(x, call.input(2)) : y;
}

Tensor scaleAndShiftChannels(Call& call, const Tensor& x) {
  return addBias(x * perChannel(call.input(1), x), call.input(2));
}

Results importInstanceNormalization(Call& call) {
  const Tensor x = call.input(0);
  return scaleAndShiftChannels(call, standardise(x, axesFrom(x, 2), epsilonOf(call)));
}

Results importGroupNormalization(Call& call) {
  const Tensor x = call.input(0);
  checkStashType(call, x);
  const auto groups = call.required<int64_t>("num_groups");
  if (groups < 1 || x.size(1) % groups != 0)
    fail("{} channels do not make {} groups", x.size(1), groups);
  const Tensor y = standardise(reshape(x, {x.size(0), groups, -1}), {2}, epsilonOf(call));
  // Before opset 21 there is a scale and a bias for each group, not each channel.
  if (call.opset() < 21)
    return reshape(scaleAndShiftChannels(call, y), x.shape());
  return scaleAndShiftChannels(call, reshape(y, x.shape()));
}

template <Tensor (*Function)(const Tensor&, int64_t)>
Results alongAxis(Call& call) {
  const Tensor x = call.input(0);
  if (call.opset() >= 13)
    return Function(x, call.integer("axis", -1));
  // Until then it ran over all the axes from `axis` onwards.
  return reshape(Function(flatten(x, call.integer("axis", 1)), -1), x.shape());
}

} // namespace

OpTable layerOps() {
  return {
      {"BatchNormalization", importBatchNormalization},
      {"Gemm", importGemm},
      {"GroupNormalization", importGroupNormalization},
      {"InstanceNormalization", importInstanceNormalization},
      {"LayerNormalization", importLayerNormalization},
      {"LogSoftmax", alongAxis<dsl::logSoftmax>},
      {"MatMul", importMatMul},
      {"Softmax", alongAxis<dsl::softmax>},
  };
}

} // namespace graft::onnx
