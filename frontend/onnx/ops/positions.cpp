#include "frontend/arranging.h"
#include "frontend/mathematics.h"
#include "frontend/onnx/call.h"

#include <algorithm>

// Ops that find or score the positions along an axis, or compute with them.

namespace graft::onnx {
namespace {

using Extreme = Tensor (*)(const Tensor&, const Ints&);

Tensor positionsAlong(const Tensor& x, int64_t axis) {
  return alongAxis(countTo(x.scope(), x.size(axis)), x, axis);
}

/// The first or last position of `extreme` along the axis, which stays. NaN is the most extreme.
Tensor positionOf(const Tensor& extreme, const Tensor& x, int64_t axis, bool last) {
  if (x.size(axis) == 0)
    fail("axis {} of {} is empty", axis, toString(x.shape()));
  const Tensor found =
      isFloat(x.dtype()) ? logicalOr(equal(x, extreme), isNaN(x)) : equal(x, extreme);
  const Tensor candidates =
      where(found, positionsAlong(x, axis), last ? 0 : static_cast<double>(x.size(axis) - 1));
  return last ? largest(candidates, {axis}) : smallest(candidates, {axis});
}

template <Extreme Function>
Results importArgument(Call& call) {
  const Tensor x = call.input(0);
  const int64_t axis = call.integer("axis", 0);
  const Tensor y =
      cast(positionOf(Function(x, {axis}), x, axis, call.flag("select_last_index")), DType::I64);
  return call.flag("keepdims", true) ? y : squeeze(y, {axis});
}

Tensor hardmax(const Tensor& x, int64_t axis) {
  const Tensor peak = largest(x, {axis});
  const Tensor chosen = equal(positionsAlong(x, axis), positionOf(peak, x, axis, false));
  return where(isNaN(peak), peak, cast(chosen, x.dtype()));
}

template <Tensor (*Function)(const Tensor&, int64_t)>
Results importScores(Call& call) {
  const Tensor x = call.input(0);
  if (call.opset() >= 13)
    return Function(x, call.integer("axis", -1));
  // Until then it ran over all the axes from `axis` onwards.
  return reshape(Function(flatten(x, call.integer("axis", 1)), -1), x.shape());
}

Results importOneHot(Call& call) {
  const int64_t axis = call.integer("axis", -1);
  const Array given = call.constant(1).reshaped({});
  const int64_t depth = Array::fromReals(DType::I64, {}, given.reals()).integers()[0];
  Tensor indices = unsqueeze(cast(call.input(0), DType::I64), {axis});
  if (call.opset() >= 11)
    indices = where(less(indices, 0), indices + static_cast<double>(depth), indices);
  const Tensor classes = alongAxis(countTo(call.scope(), depth, DType::I64), indices, axis);
  const Tensor values = reshape(call.input(2), {2});
  return where(equal(indices, classes), elementAt(values, 0, 1), elementAt(values, 0, 0));
}

/// For each element of a matrix, how far right of the main diagonal it lies.
Tensor diagonalsOf(const Tensor& x) {
  const auto positions = [&](int64_t axis) { return countTo(x.scope(), x.size(axis), DType::I64); };
  return positions(-1) - unsqueeze(positions(-2), {1});
}

Results importTrilu(Call& call) {
  const Tensor x = call.input(0), diagonals = diagonalsOf(x);
  const Tensor border = call.hasInput(1) ? call.scalarInput(1) : scalarLike(diagonals, 0);
  return where(call.flag("upper", true) ? greaterEqual(diagonals, border)
                                        : lessEqual(diagonals, border),
               x, 0);
}

Results importEyeLike(Call& call) {
  const Tensor x = call.inputOfRank(0, 2);
  return cast(equal(diagonalsOf(x), static_cast<double>(call.integer("k", 0))),
              call.elementType("dtype", x.dtype()));
}

Results importAffineGrid(Call& call) {
  const Ints size = call.integers(1);
  if (size.size() != 4 && size.size() != 5)
    fail("its size is {}, but must have 2 or 3 spatial axes", toString(size));
  const Shape sizes(size.begin() + 2, size.end());
  const int64_t axes = std::ssize(sizes);
  const Tensor theta = call.inputOfShape(0, {size[0], axes, axes + 1});
  const bool alignsCorners = call.flag("align_corners");
  Shape spread(axes + 2, 1);
  spread.front() = size[0];
  spread.back() = axes;
  const auto column = [&](int64_t index) {
    return reshape(slice(widened(theta), 2, index, 1), spread);
  };
  // The matrix takes the coordinates from the last axis to the first.
  Tensor grid = column(axes);
  for (int64_t axis = 0; axis < axes; ++axis) {
    const auto length = static_cast<double>(sizes[axis]);
    const Tensor doubled = countTo(call.scope(), sizes[axis], grid.dtype()) * 2 - (length - 1);
    const Tensor coordinates = doubled / (alignsCorners ? std::max(length - 1, 1.0) : length);
    grid = grid + alongAxis(coordinates, grid, axis + 1) * column(axes - 1 - axis);
  }
  return cast(grid, theta.dtype());
}

} // namespace

OpTable positionOps() {
  return {
      {"AffineGrid", importAffineGrid},
      {"ArgMax", importArgument<dsl::largest>},
      {"ArgMin", importArgument<dsl::smallest>},
      {"EyeLike", importEyeLike},
      {"Hardmax", importScores<hardmax>},
      {"LogSoftmax", importScores<dsl::logSoftmax>},
      {"OneHot", importOneHot},
      {"Softmax", importScores<dsl::softmax>},
      {"Trilu", importTrilu},
  };
}

} // namespace graft::onnx
