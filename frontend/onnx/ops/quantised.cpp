#include "frontend/onnx/ops/quantised.h"

#include "frontend/arranging.h"
#include "frontend/mathematics.h"
#include "frontend/onnx/ops/windows.h"

#include <algorithm>

// Quantised ops, by their definitions. The `lower-quantised` pass finds the integer layers.

namespace graft::onnx {
namespace {

bool isSingle(const Tensor& x) { return elementCount(x.shape()) == 1; }

/// A scale or zero point of QuantizeLinear or DequantizeLinear, shaped to broadcast over the data.
Tensor parameterOf(Call& call, size_t index) {
  const Tensor x = call.input(0);
  const int64_t axis = call.integer("axis", 1), block = call.integer("block_size", 0);
  if (block == 0 || isSingle(call.input(index)))
    return perTensorOrAxis(call.input(index), x, axis);
  if (block < 0)
    fail("its block_size is {}", block);
  Shape shape = x.shape();
  Ints counts(x.rank(), 1);
  shape[x.axis(axis)] = ceilDiv(x.size(axis), block);
  counts[x.axis(axis)] = std::min(block, x.size(axis));
  return slice(repeatEach(call.inputOfShape(index, shape), counts), axis, 0, x.size(axis));
}

/// Whether the IR has one op for quantising `x` so, or for the reverse.
bool isPlain(const Tensor& x, const Tensor& scale, const Tensor& zero) {
  return scale.dtype() == DType::F32 && isByte(zero.dtype()) && scale.shape() == zero.shape() &&
         scale.rank() - std::ranges::count(scale.shape(), 1) <= 1 &&
         broadcastShapes(x.shape(), scale.shape()) == x.shape();
}

Tensor toLevels(const Tensor& steps, const Tensor& zero) {
  if (isFloat(zero.dtype()))
    fail("it cannot quantise to {}", toString(zero.dtype()));
  return saturate(round(steps) + cast(zero, steps.dtype()), zero.dtype());
}

/// Computed as in `dtype`, which for 16-bit floats needs a cast to round it.
Tensor quotientIn(DType dtype, const Tensor& a, const Tensor& b) {
  return widened(cast(widened(cast(a, dtype)) / widened(cast(b, dtype)), dtype));
}

Results importQuantizeLinear(Call& call) {
  const Tensor scale = parameterOf(call, 1);
  const DType dtype =
      call.elementType("output_dtype", call.hasInput(2) ? call.input(2).dtype() : DType::U8);
  const Tensor zero =
      call.hasInput(2) ? parameterOf(call, 2) : filled(call.scope(), dtype, scale.shape(), 0);
  if (zero.dtype() != dtype)
    fail("output_dtype contradicts the zero point, which is {}", toString(zero.dtype()));
  call.ignore("saturate"); // It concerns only the 8-bit floats.
  const DType precision = call.elementType("precision", scale.dtype());
  if (precision == DType::F32 && scale.dtype() == DType::F32)
    return quantise(cast(call.input(0), precision), scale, zero);
  return toLevels(quotientIn(isFloat(precision) ? precision : DType::F64, call.input(0), scale),
                  zero);
}

Tensor centred(const Tensor& x, const std::optional<Tensor>& zero) {
  if (isFloat(x.dtype()))
    fail("its data must be integers, not {}", toString(x.dtype()));
  return zero ? cast(x, DType::I32) - cast(*zero, DType::I32) : cast(x, DType::I32);
}

Results importDequantizeLinear(Call& call) {
  const Tensor scale = parameterOf(call, 1);
  const auto zero = call.hasInput(2) ? std::optional(parameterOf(call, 2)) : std::nullopt;
  return cast(dequantise(call.input(0), scale, zero),
              call.elementType("output_dtype", scale.dtype()));
}

Results importDynamicQuantizeLinear(Call& call) {
  constexpr double steps = 255;
  const Tensor x = call.input(0);
  const Ints axes = firstAxes(x.rank());
  const Tensor low = min(reshape(smallest(x, axes), {}), 0),
               high = max(reshape(largest(x, axes), {}), 0);
  const Tensor scale = where(equal(high, low), 1, (high - low) / steps);
  const Tensor zero = cast(round(-low / scale), DType::U8);
  return Tensors{toLevels(x / scale, zero), scale, zero};
}

/// The inputs that hold a product's operands, and their zero points.
struct Operands {
  size_t a, aZero, b, bZero;
};
constexpr Operands integerOperands{0, 2, 1, 3}, linearOperands{0, 2, 3, 5};
/// The other inputs of QLinearConv and QLinearMatMul.
enum LinearInput : uint8_t { AScale = 1, BScale = 4, ResultScale = 6, ResultZero, Bias };

/// `aScale` and `bScale` broadcast over the sums.
Tensor requantised(Call& call, const Tensor& sums, const Tensor& aScale, const Tensor& bScale) {
  const Tensor factor = widened(aScale) * widened(bScale) / widened(call.scalarInput(ResultScale));
  return quantise(cast(sums, factor.dtype()) * factor, scalarLike(factor, 1),
                  call.scalarInput(ResultZero));
}

Tensor convolutionSums(Call& call, Operands inputs) {
  const auto operand = [&](size_t index, size_t zero, int64_t axis) {
    const Tensor x = call.input(index);
    return centred(x, call.hasInput(zero)
                          ? std::optional(perTensorOrAxis(call.input(zero), x, axis))
                          : std::nullopt);
  };
  const Tensor x = operand(inputs.a, inputs.aZero, 1), weights = operand(inputs.b, inputs.bZero, 0);
  return convolve(x, weights, convolutionOf(call, weights));
}

Results importConvInteger(Call& call) { return convolutionSums(call, integerOperands); }

Results importQLinearConv(Call& call) {
  Tensor sums = convolutionSums(call, linearOperands);
  if (call.hasInput(Bias))
    sums = addBias(sums, call.input(Bias));
  return requantised(call, sums, call.scalarInput(AScale),
                     perTensorOrAxis(call.input(BScale), sums, 1));
}

/// A parameter of each row (-2) or column (-1) of the matrices in `x`.
Tensor perLine(const Tensor& parameter, const Tensor& x, int64_t axis) {
  if (parameter.rank() < 2 || isSingle(parameter))
    return perTensorOrAxis(parameter, x, axis);
  if (parameter.size(axis == -1 ? -2 : -1) != 1)
    fail("a scale or zero point of {} varies along the axis that is summed",
         toString(parameter.shape()));
  return within(x, parameter);
}

Tensor matrixSums(Call& call, Operands inputs) {
  const auto operand = [&](size_t index, size_t zero, int64_t axis) {
    const Tensor x = call.input(index);
    return centred(x, call.hasInput(zero) ? std::optional(perLine(call.input(zero), x, axis))
                                          : std::nullopt);
  };
  const Tensor a = operand(inputs.a, inputs.aZero, -2), b = operand(inputs.b, inputs.bZero, -1);
  return matmul(a, b);
}

Results importMatMulInteger(Call& call) { return matrixSums(call, integerOperands); }

Results importQLinearMatMul(Call& call) {
  const Tensor sums = matrixSums(call, linearOperands);
  const int64_t rows = call.input(linearOperands.b).rank() == 1 ? -1 : -2;
  return requantised(call, sums, perLine(call.input(AScale), sums, rows),
                     perLine(call.input(BScale), sums, -1));
}

} // namespace

Tensor perTensorOrAxis(const Tensor& parameter, const Tensor& x, int64_t axis) {
  if (isSingle(parameter))
    return reshape(parameter, {});
  if (parameter.shape() != Shape{x.size(axis)})
    fail("a scale or zero point of {} does not suit axis {} of {}", toString(parameter.shape()),
         axis, toString(x.shape()));
  return alongAxis(parameter, x, axis);
}

Tensor quantise(const Tensor& x, const Tensor& scale, const Tensor& zero) {
  return isPlain(x, scale, zero) ? x.scope().apply(op::Quantise{}, {x, scale, zero})
                                 : toLevels(x / scale, zero);
}

Tensor dequantise(const Tensor& levels, const Tensor& scale, const std::optional<Tensor>& zero) {
  const Tensor given = zero ? *zero : filled(levels.scope(), levels.dtype(), scale.shape(), 0);
  if (given.dtype() == levels.dtype() && isPlain(levels, scale, given))
    return levels.scope().apply(op::Dequantise{}, {levels, scale, given});
  return cast(centred(levels, zero), DType::F32) * cast(scale, DType::F32);
}

OpTable quantisedOps() {
  return {
      {"ConvInteger", importConvInteger},
      {"DequantizeLinear", importDequantizeLinear},
      {"DynamicQuantizeLinear", importDynamicQuantizeLinear},
      {"MatMulInteger", importMatMulInteger},
      {"QLinearConv", importQLinearConv},
      {"QLinearMatMul", importQLinearMatMul},
      {"QuantizeLinear", importQuantizeLinear},
  };
}

} // namespace graft::onnx
