#include "compiler/ops/rules.h"

#include <algorithm>

namespace graft::op {

Shape Window::resultSizes(const Shape& sizes, const Shape& kernel) const {
  const auto expectList = [&](std::string_view name, const Ints& list, size_t count,
                              int64_t least) {
    const auto inRange = [&](int64_t value) { return value >= least && value <= maxElements; };
    if (list.size() != count || !std::ranges::all_of(list, inRange))
      fail("{} {} must be {} numbers of at least {}", name, toString(list), count, least);
  };
  expectList("kernel", kernel, sizes.size(), 1);
  if (!strides.empty())
    expectList("strides", strides, sizes.size(), 1);
  if (!dilations.empty())
    expectList("dilations", dilations, sizes.size(), 1);
  if (!pads.empty())
    expectList("pads", pads, 2 * sizes.size(), 0);
  Shape result;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    const int64_t padded = sizes[axis] + padBefore(axis) + padAfter(axis);
    const int64_t reach = (kernel[axis] - 1) * dilation(axis) + 1;
    if (padded < reach)
      fail("a window of {} does not fit a padded map of {}", toString(kernel), toString(sizes));
    if (padded > maxElements)
      fail("pads {} are past the limit of {} elements", toString(pads), maxElements);
    result.push_back((padded - reach) / stride(axis) + 1);
  }
  return result;
}

std::vector<std::vector<Tap>> tapsOf(const Window& window, const Shape& sizes,
                                     const Shape& kernel) {
  const Shape resultSizes = window.resultSizes(sizes, kernel);
  std::vector<std::vector<Tap>> taps;
  forEachIndex(kernel, [&](const Ints& offset) {
    taps.emplace_back();
    int64_t result = 0;
    forEachIndex(resultSizes, [&](const Ints& index) {
      int64_t operand = 0;
      bool inside = true;
      for (size_t axis = 0; axis < sizes.size() && inside; ++axis) {
        const int64_t position = index[axis] * window.stride(axis) +
                                 offset[axis] * window.dilation(axis) - window.padBefore(axis);
        inside = position >= 0 && position < sizes[axis];
        operand = operand * sizes[axis] + position;
      }
      if (inside)
        taps.back().push_back({result, operand});
      ++result;
    });
  });
  return taps;
}

Types WindowReduce::infer(const Types& operands) const {
  expectOperands(operands, 1);
  const Type& x = operands[0];
  expectSpatial(x);
  Shape shape = window.resultSizes(spatialSizes(x.shape), kernel);
  shape.insert(shape.begin(), {x.shape[0], x.shape[1]});
  return {{x.dtype, shape}};
}

Array WindowReduce::evaluate(const Arrays& operands, const Type& result) const {
  const Shape sizes = spatialSizes(operands[0].shape());
  const int64_t operandPlane = elementCount(sizes);
  const int64_t resultPlane = elementCount(spatialSizes(result.shape));
  const auto taps = tapsOf(window, sizes, kernel);
  return combineElements(combiner, operands[0], result, [&](auto add) {
    for (int64_t plane = 0; plane < result.shape[0] * result.shape[1]; ++plane)
      for (const std::vector<Tap>& position : taps)
        for (Tap tap : position)
          add(plane * resultPlane + tap.result, plane * operandPlane + tap.operand);
  });
}

} // namespace graft::op
