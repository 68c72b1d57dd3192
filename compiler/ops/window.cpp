#include "compiler/ops/rules.h"

#include <algorithm>
#include <cmath>

namespace graft::op {

namespace {

/// Calls `visit(y, x, tap)` with the offsets of a pool's result, its operand and the window.
template <typename Visit>
void forEachTap(const Window& window, const Shape& x, const Shape& kernel, Visit visit) {
  const int64_t xPlane = elementCount(spatialSizes(x));
  const int64_t yPlane = elementCount(window.resultSizes(spatialSizes(x), kernel));
  const auto taps = tapsOf(window, spatialSizes(x), kernel);
  for (int64_t plane = 0; plane < x[0] * x[1]; ++plane)
    for (size_t position = 0; position < taps.size(); ++position)
      for (Tap tap : taps[position])
        visit(plane * yPlane + tap.result, plane * xPlane + tap.operand, position);
}

void expectPooled(const Window& window, const Type& x, const Type& taps, const Type& y) {
  expectFloat(x);
  expectSameDType(x, taps);
  const Type pooled = WindowReduce{Combiner::Max, taps.shape, window}.infer({x})[0];
  if (!y.matches(pooled))
    fail("{} does not hold one value for each window, as {} would", toString(y), toString(pooled));
}

} // namespace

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
  if (combiner > Combiner::Min)
    fail("takes sum, max or min, not {}", toString(combiner));
  expectOperands(operands, 1);
  const Type& x = operands[0];
  expectSpatial(x);
  Shape shape = window.resultSizes(spatialSizes(x.shape), kernel);
  shape.insert(shape.begin(), {x.shape[0], x.shape[1]});
  return {{x.dtype, shape}};
}

Array WindowReduce::evaluate(const Arrays& operands, const Type& result) const {
  return combineElements(combiner, operands[0], result, [&](auto add) {
    forEachTap(window, operands[0].shape(), kernel,
               [&](int64_t y, int64_t x, size_t /*tap*/) { add(y, x); });
  });
}

Types WindowFind::infer(const Types& operands) const {
  expectOperands(operands, 3);
  expectPooled(window, operands[0], operands[2], operands[1]);
  return {{operands[1].dtype, operands[1].shape}};
}

Array WindowFind::evaluate(const Arrays& operands, const Type& result) const {
  const std::vector<double> x = operands[0].reals(), y = operands[1].reals(),
                            taps = operands[2].reals();
  std::vector<double> places(y.size(), HUGE_VAL);
  forEachTap(window, operands[0].shape(), operands[2].shape(),
             [&](int64_t o, int64_t i, size_t tap) {
               if (x[i] == y[o])
                 places[o] = std::min(places[o], taps[tap]);
             });
  return Array::fromReals(result.dtype, result.shape, places);
}

Types WindowScatter::infer(const Types& operands) const {
  expectOperands(operands, 3);
  const Type x{operands[2].dtype, shape};
  elementCount(shape);
  expectPooled(window, x, operands[1], operands[0]);
  expectPooled(window, x, operands[1], operands[2]);
  return {x};
}

Array WindowScatter::evaluate(const Arrays& operands, const Type& result) const {
  const std::vector<double> places = operands[0].reals(), taps = operands[1].reals(),
                            y = operands[2].reals();
  std::vector<double> x(result.elements());
  forEachTap(window, shape, operands[1].shape(), [&](int64_t o, int64_t i, size_t tap) {
    if (places[o] == taps[tap])
      x[i] += y[o];
  });
  return Array::fromReals(result.dtype, result.shape, x);
}

} // namespace graft::op
