#include "compiler/ops/rules.h"

#include <algorithm>
#include <cmath>

namespace graft::op {
namespace {

void expectLevels(const Type& type) {
  if (!isByte(type.dtype))
    fail("needs 8-bit integers, not {}", toString(type));
}

void expectSingle(const Type& type) {
  if (type.dtype != DType::F32)
    fail("needs an f32 operand, not {}", toString(type));
}

void expectScaleAndZero(const Types& operands) {
  expectOperands(operands, 3);
  const Type &x = operands[0], &scale = operands[1], &zero = operands[2];
  expectSingle(scale);
  if (scale.shape != zero.shape || broadcastShapes(x.shape, scale.shape) != x.shape ||
      scale.rank() - std::ranges::count(scale.shape, 1) > 1)
    fail(
        "a scale of {} and a zero point of {} must be alike, and vary along at most one axis of {}",
        toString(scale.shape), toString(zero.shape), toString(x.shape));
}

/// `formula(x, scale, zero)` for each element.
template <typename Formula>
Array mapLevels(const Arrays& operands, const Type& result, Formula formula) {
  std::vector<double> x = operands[0].reals();
  const std::vector<double> scales = operands[1].broadcastTo(result.shape).reals(),
                            zeros = operands[2].broadcastTo(result.shape).reals();
  for (size_t i = 0; i < x.size(); ++i)
    x[i] = formula(x[i], scales[i], zeros[i]);
  return Array::fromReals(result.dtype, result.shape, x);
}

} // namespace

Types Quantise::infer(const Types& operands) const {
  expectScaleAndZero(operands);
  expectSingle(operands[0]);
  expectLevels(operands[2]);
  return {{operands[2].dtype, operands[0].shape}};
}

Array Quantise::evaluate(const Arrays& operands, const Type& result) const {
  return mapLevels(operands, result, [](double x, double scale, double zero) {
    return std::nearbyint(static_cast<float>(x / scale)) + zero;
  });
}

Types Dequantise::infer(const Types& operands) const {
  expectScaleAndZero(operands);
  expectLevels(operands[0]);
  expectSameDType(operands[0], operands[2]);
  return {{DType::F32, operands[0].shape}};
}

Array Dequantise::evaluate(const Arrays& operands, const Type& result) const {
  return mapLevels(operands, result,
                   [](double level, double scale, double zero) { return (level - zero) * scale; });
}

Types RoundTo::infer(const Types& operands) const {
  expectOperands(operands, 1);
  expectSingle(operands[0]);
  expectLevels({to, operands[0].shape});
  expectLevel(zero, to);
  return {{to, operands[0].shape}};
}

Array RoundTo::evaluate(const Arrays& operands, const Type& result) const {
  std::vector<double> x = operands[0].reals();
  for (double& value : x)
    value = std::nearbyint(value) + static_cast<double>(zero);
  return Array::fromReals(to, result.shape, x);
}

} // namespace graft::op
