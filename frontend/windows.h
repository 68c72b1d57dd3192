#pragma once

#include "frontend/reductions.h"

// Windows that slide over the axes after batch and channel.

namespace graft::dsl {

/// The sizes after the first two. Refuses a tensor that has none.
Shape spatialSizes(const Tensor& x);
/// How many positions a window spans along one axis, from its first element to its last.
int64_t reachOf(const op::Window& window, const Shape& kernel, size_t axis);
/// Refuses lists that do not fit `x` or are out of range, so that they are safe to compute with.
void checkWindow(const Tensor& x, const op::Window& window, const Shape& kernel);

Tensor convolve(const Tensor& x, const Tensor& weights, const op::Conv& conv = {});
/// `weights` are [C, M / groups, ...]. Pads crop the result; a negative one extends it with zeros.
Tensor convolveTransposed(const Tensor& x, const Tensor& weights, op::Conv conv = {});
Tensor addBias(const Tensor& x, const Tensor& bias);

struct Pool {
  Shape kernel;
  op::Window window;
  /// Keeps a last window that overhangs the padding, unless it starts past the map.
  bool ceilMode = false;
  /// Whether an average's divisor counts positions in the padding. It never counts the overhang.
  bool countPadding = false;
};

Tensor maxPool(const Tensor& x, const Pool& pool);
Tensor sumPool(const Tensor& x, const Pool& pool);
Tensor averagePool(const Tensor& x, const Pool& pool);
Tensor globalAveragePool(const Tensor& x);

} // namespace graft::dsl
