#include "frontend/windows.h"

#include "runtime/error.h"

#include <algorithm>

namespace graft::dsl {
namespace {

/// The window whose end pads give ceil mode's count of positions.
op::Window withOverhang(const Tensor& x, const Pool& pool) {
  checkWindow(x, pool.window, pool.kernel);
  op::Window window = pool.window;
  if (!pool.ceilMode)
    return window;
  const Shape sizes = spatialSizes(x);
  window.pads.resize(2 * sizes.size());
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    const int64_t end = window.padBefore(axis) + sizes[axis], stride = window.stride(axis);
    const int64_t reach = reachOf(window, pool.kernel, axis);
    const int64_t slack = end + window.padAfter(axis) - reach;
    if (slack <= -stride)
      continue; // Not even one window fits, which the shape rule reports.
    int64_t lastStart = roundUp(slack, stride);
    if (lastStart >= end)
      lastStart -= stride;
    window.pads[sizes.size() + axis] = std::max<int64_t>(lastStart + reach - end, 0);
  }
  return window;
}

/// How many of one window's positions an average divides by, along one axis.
int64_t countedPositions(const Pool& pool, size_t axis, int64_t size, int64_t index) {
  const op::Window& window = pool.window;
  const int64_t start = index * window.stride(axis) - window.padBefore(axis);
  const auto positionsBefore = [&](int64_t limit) {
    return std::clamp<int64_t>(ceilDiv(limit - start, window.dilation(axis)), 0, pool.kernel[axis]);
  };
  return pool.countPadding ? positionsBefore(size + window.padAfter(axis))
                           : positionsBefore(size) - positionsBefore(0);
}

/// A window over the whole map, as PyTorch exports `AdaptiveMaxPool2d(1)`, becomes the plain
/// reduction that the gating fusion looks for.
Tensor combineWindows(op::Combiner combiner, const Tensor& x, const Pool& pool) {
  const op::Window window = withOverhang(x, pool);
  const Shape sizes = spatialSizes(x);
  const bool isGlobal = pool.kernel == sizes &&
                        elementCount(window.resultSizes(sizes, sizes)) == 1 &&
                        std::ranges::all_of(window.pads, [](int64_t pad) { return pad == 0; });
  if (isGlobal)
    return x.scope().apply(op::Reduce{combiner, axesFrom(x, 2)}, {x});
  return x.scope().apply(op::WindowReduce{combiner, pool.kernel, window}, {x});
}

} // namespace

Shape spatialSizes(const Tensor& x) {
  if (x.rank() < 3)
    fail("{} in '{}' has no spatial axes", toString(x.shape()), x.scope().path());
  return {x.shape().begin() + 2, x.shape().end()};
}

int64_t reachOf(const op::Window& window, const Shape& kernel, size_t axis) {
  return (kernel[axis] - 1) * window.dilation(axis) + 1;
}

void checkWindow(const Tensor& x, const op::Window& window, const Shape& kernel) {
  const Shape ones(spatialSizes(x).size(), 1);
  if (kernel.size() != ones.size() || elementCount(kernel) == 0)
    fail("a kernel of {} does not suit {} in '{}'", toString(kernel), toString(x.shape()),
         x.scope().path());
  window.resultSizes(ones, ones);
}

Tensor convolve(const Tensor& x, const Tensor& weights, const op::Conv& conv) {
  return weights.scope().apply(conv, {x, weights});
}

Tensor convolveTransposed(const Tensor& x, const Tensor& weights, op::Conv conv) {
  const Shape sizes = spatialSizes(x), kernel = spatialSizes(weights);
  const op::Window asked = conv.window;
  for (int64_t& pad : conv.window.pads)
    pad = std::max<int64_t>(pad, 0);
  const op::Window& window = conv.window;
  checkWindow(x, window, kernel);
  Shape shape{x.size(0), elementCount({weights.size(1), conv.groups})};
  for (size_t axis = 0; axis < sizes.size(); ++axis)
    shape.push_back((sizes[axis] - 1) * window.stride(axis) + reachOf(window, kernel, axis) -
                    window.padBefore(axis) - window.padAfter(axis));
  Tensor result = weights.scope().apply(op::ConvInputGradient{conv, shape}, {x, weights});
  for (int64_t axis = 0; axis < std::ssize(sizes); ++axis)
    result = pad(result, axis + 2, window.padBefore(axis) - asked.padBefore(axis),
                 window.padAfter(axis) - asked.padAfter(axis));
  return result;
}

Tensor addBias(const Tensor& x, const Tensor& bias) { return x + perChannel(bias, x); }

Tensor maxPool(const Tensor& x, const Pool& pool) {
  return combineWindows(op::Combiner::Max, x, pool);
}

Tensor sumPool(const Tensor& x, const Pool& pool) {
  return combineWindows(op::Combiner::Sum, x, pool);
}

Tensor averagePool(const Tensor& x, const Pool& pool) {
  const Tensor total = sumPool(x, pool);
  const Shape sizes = spatialSizes(x), resultSizes = spatialSizes(total);
  std::vector<double> shares;
  forEachIndex(resultSizes, [&](const Ints& index) {
    int64_t count = 1;
    for (size_t axis = 0; axis < sizes.size(); ++axis)
      count *= countedPositions(pool, axis, sizes[axis], index[axis]);
    shares.push_back(1 / static_cast<double>(count));
  });
  if (std::ranges::count(shares, shares.front()) == std::ssize(shares))
    return total * shares.front();
  return total * x.scope().constant(Array::fromReals(x.dtype(), resultSizes, shares));
}

Tensor globalAveragePool(const Tensor& x) { return mean(x, axesFrom(x, 2)); }

} // namespace graft::dsl
