#include "frontend/arranging.h"
#include "frontend/onnx/ops/quantised.h"
#include "frontend/onnx/ops/windows.h"

// The ops that ONNX Runtime's quantiser writes beside QLinearConv. Each is a float op between a
// dequantise and a quantise.

namespace graft::onnx {
namespace {

/// Levels, followed by their scale and their zero point.
Tensor operand(Call& call, size_t index, int64_t axis = 1) {
  const Tensor levels = call.input(index);
  const auto parameter = [&](size_t place) {
    return perTensorOrAxis(call.input(index + place), levels, axis);
  };
  return dequantise(levels, parameter(1),
                    call.hasInput(index + 2) ? std::optional(parameter(2)) : std::nullopt);
}

/// With the scale at `index`, and as the type of input `like` if no zero point follows.
Tensor result(Call& call, const Tensor& y, size_t index, size_t like = 0) {
  return quantise(y, call.scalarInput(index),
                  call.hasInput(index + 1) ? call.scalarInput(index + 1)
                                           : filled(call.scope(), call.input(like).dtype(), {}, 0));
}

Results importAdd(Call& call) {
  const Tensor a = operand(call, 0);
  return result(call, a + operand(call, 3), 6);
}

Results importMul(Call& call) {
  const Tensor a = operand(call, 0);
  return result(call, a * operand(call, 3), 6);
}

Results importWhere(Call& call) {
  const Tensor a = operand(call, 1);
  return result(call, where(call.input(0), a, operand(call, 4)), 7, 1);
}

Results importSigmoid(Call& call) { return result(call, sigmoid(operand(call, 0)), 3); }

Results importLeakyRelu(Call& call) {
  return result(call, leakyRelu(operand(call, 0), call.real("alpha", 0.01F)), 3);
}

Results importSoftmax(Call& call) {
  const Tensor x = operand(call, 0);
  const int64_t axis = call.integer("axis", -1);
  return result(call,
                call.required<int64_t>("opset") >= 13
                    ? softmax(x, axis)
                    : reshape(softmax(flatten(x, axis), -1), x.shape()),
                3);
}

Tensor channelsFirstMap(Call& call) {
  if (call.flag("channels_last"))
    fail("channels_last is not supported; quantise the model without ONNX Runtime's layout "
         "optimisations");
  return operand(call, 0);
}

Results importGlobalAveragePool(Call& call) {
  return result(call, globalAveragePool(channelsFirstMap(call)), 3);
}

Results importAveragePool(Call& call) {
  dsl::Pool pool = poolOf(call);
  pool.countPadding = call.flag("count_include_pad");
  return result(call, averagePool(channelsFirstMap(call), pool), 3);
}

Results importConcat(Call& call) {
  Tensors pieces{operand(call, 2)};
  for (size_t index = 5; index < call.inputCount(); index += 3)
    pieces.push_back(operand(call, index));
  return result(call, concat(pieces, call.required<int64_t>("axis")), 0, 2);
}

Results importGemm(Call& call) {
  enum Input : uint8_t { A, AScale, B = 3, BScale, Bias = 6, ResultScale };
  const auto matrix = [&](size_t index, std::string_view flag) {
    call.inputOfRank(index, 2);
    return call.flag(flag) ? transpose(operand(call, index, 0)) : operand(call, index, 1);
  };
  const Tensor a = matrix(A, "transA");
  Tensor y = matmul(a, matrix(B, "transB"));
  if (call.hasInput(Bias))
    y = y + cast(within(y, call.input(Bias)), DType::F32) *
                (call.scalarInput(AScale) * perTensorOrAxis(call.input(BScale), y, 1));
  y = y * call.real("alpha", 1);
  return call.hasInput(ResultScale) ? result(call, y, ResultScale) : y;
}

} // namespace

OpTable qlinearOps() {
  return {
      {"com.microsoft.QGemm", importGemm},
      {"com.microsoft.QLinearAdd", importAdd},
      {"com.microsoft.QLinearAveragePool", importAveragePool},
      {"com.microsoft.QLinearConcat", importConcat},
      {"com.microsoft.QLinearGlobalAveragePool", importGlobalAveragePool},
      {"com.microsoft.QLinearLeakyRelu", importLeakyRelu},
      {"com.microsoft.QLinearMul", importMul},
      {"com.microsoft.QLinearSigmoid", importSigmoid},
      {"com.microsoft.QLinearSoftmax", importSoftmax},
      {"com.microsoft.QLinearWhere", importWhere},
  };
}

} // namespace graft::onnx
