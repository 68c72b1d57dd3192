#include "compiler/ops/rules.h"

#include <algorithm>
#include <cmath>

namespace graft::op {

std::string_view toString(Combiner combiner) {
  return combiner == Combiner::Sum ? "sum" : infoOf(scalarOpOf(combiner)).name;
}

ScalarOp scalarOpOf(Combiner combiner) {
  if (combiner == Combiner::Sum)
    return ScalarOp::Add;
  return combiner == Combiner::Max ? ScalarOp::Max : ScalarOp::Min;
}

Array identityOf(Combiner combiner, DType dtype) {
  if (combiner == Combiner::Sum || (combiner == Combiner::Max && dtype == DType::Bool))
    return Array::filled(dtype, {}, 0);
  // Integers saturate to their extremes.
  return Array::filled(dtype, {}, combiner == Combiner::Max ? -HUGE_VAL : HUGE_VAL);
}

Types Reduce::infer(const Types& operands) const {
  expectOperands(operands, 1);
  if (std::ranges::adjacent_find(axes, std::greater_equal()) != axes.end())
    fail("axes {} do not rise", toString(axes));
  Shape shape = operands[0].shape;
  for (int64_t axis : axes) {
    expectAxis(operands[0], axis);
    shape[axis] = 1;
  }
  return {{operands[0].dtype, shape}};
}

Array Reduce::evaluate(const Arrays& operands, const Type& result) const {
  const Ints strides =
      broadcastStrides(result.shape, rowMajorStrides(result.shape), result.shape.size());
  return combineElements(combiner, operands[0], result, [&](auto add) {
    int64_t from = 0;
    forEachIndex(operands[0].shape(), [&](const Ints& index) { add(dot(index, strides), from++); });
  });
}

Types Softmax::infer(const Types& operands) const {
  expectOperands(operands, 1);
  expectFloat(operands[0]);
  expectAxis(operands[0], axis);
  return {{operands[0].dtype, operands[0].shape}};
}

Array Softmax::evaluate(const Arrays& operands, const Type& result) const {
  std::vector<double> x = operands[0].reals();
  const Ints strides = rowMajorStrides(result.shape);
  Shape rows = result.shape;
  rows[axis] = 1;
  forEachIndex(rows, [&](const Ints& index) {
    const auto forRow = [&](auto visit) {
      for (int64_t i = 0; i < result.shape[axis]; ++i)
        visit(x[dot(index, strides) + i * strides[axis]]);
    };
    double largest = -HUGE_VAL, sum = 0;
    forRow([&](double value) { largest = std::max(largest, value); });
    forRow([&](double& value) { sum += value = std::exp(value - largest); });
    forRow([&](double& value) { value /= sum; });
  });
  return Array::fromReals(result.dtype, result.shape, x);
}

} // namespace graft::op
