#include "compiler/ops/rules.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

namespace graft::op {

namespace {

/// In the order of Combiner.
constexpr auto combiners =
    std::to_array<std::pair<std::string_view, ScalarOp>>({{"sum", ScalarOp::Add},
                                                          {"max", ScalarOp::Max},
                                                          {"min", ScalarOp::Min},
                                                          {"product", ScalarOp::Mul},
                                                          {"replace", ScalarOp::Copy}});

} // namespace

std::string_view toString(Combiner combiner) {
  return combiners[static_cast<size_t>(combiner)].first;
}

ScalarOp scalarOpOf(Combiner combiner) { return combiners[static_cast<size_t>(combiner)].second; }

Array identityOf(Combiner combiner, DType dtype) {
  if (combiner == Combiner::Sum || (combiner == Combiner::Max && dtype == DType::Bool))
    return Array::filled(dtype, {}, 0);
  if (combiner == Combiner::Product)
    return Array::filled(dtype, {}, 1);
  // Integers saturate to their extremes.
  return Array::filled(dtype, {}, combiner == Combiner::Max ? -HUGE_VAL : HUGE_VAL);
}

Types Reduce::infer(const Types& operands) const {
  expectOperands(operands, 1);
  if (combiner == Combiner::Replace)
    fail("only a scatter can replace");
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

Types Moments::infer(const Types& operands) const {
  expectOperands(operands, 2);
  const Type& x = operands[0];
  expectFloat(x);
  expectAxis(x, 1);
  if (!operands[1].matches({x.dtype, {x.shape[0]}}))
    fail("{} does not hold one weight for each sample of {}", toString(operands[1]), toString(x));
  return {{x.dtype, {2, x.shape[1]}}};
}

Array Moments::evaluate(const Arrays& operands, const Type& result) const {
  const std::vector<double> x = operands[0].reals(), weights = operands[1].reals();
  const int64_t channels = result.shape[1], plane = rowMajorStrides(operands[0].shape())[1];
  std::vector<double> moments(2 * channels);
  for (int64_t channel = 0; channel < channels; ++channel) {
    const auto average = [&](auto term) {
      double sum = 0, count = 0;
      for (size_t sample = 0; sample < weights.size(); ++sample)
        for (double value : std::span(x).subspan((sample * channels + channel) * plane, plane)) {
          sum += weights[sample] * term(value);
          count += weights[sample];
        }
      return sum / count;
    };
    const double mean = moments[channel] = average(std::identity());
    moments[channels + channel] = average([&](double v) { return (v - mean) * (v - mean); });
  }
  return Array::fromReals(result.dtype, result.shape, moments);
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
