#include "frontend/onnx/ops/unpooling.h"

#include "frontend/arranging.h"
#include "frontend/indexing.h"
#include "frontend/mathematics.h"

#include <algorithm>
#include <cmath>

namespace graft::onnx {
namespace {

/// Reals that equal themselves, as a NaN does not.
Tensor comparable(const Tensor& x) {
  const Tensor real = byteWidth(x.dtype()) < 4 ? cast(x, DType::F32) : x;
  return where(isNaN(real), HUGE_VAL, real);
}

Results importMaxUnpool(Call& call) {
  const Tensor x = call.input(0);
  const auto kernel = call.required<Ints>("kernel_shape");
  const op::Window window{call.ints("strides"), {}, call.ints("pads")};
  checkWindow(x, window, kernel);
  Shape shape = x.shape();
  for (size_t axis = 0; axis < kernel.size(); ++axis)
    shape[axis + 2] = (shape[axis + 2] - 1) * window.stride(axis) + kernel[axis] -
                      window.padBefore(axis) - window.padAfter(axis);
  if (call.hasInput(2)) {
    shape = call.integers(2);
    if (std::ssize(shape) != x.rank())
      fail("output_shape {} does not suit {}", toString(shape), toString(x.shape()));
  }
  const int64_t size = elementCount(shape);
  const Tensor positions = naturalPositionsOf(flatten(call.inputOfShape(1, x.shape()), 0), size);
  return reshape(scatterAt(filled(call.scope(), x.dtype(), {size}, 0), 0, positions, flatten(x, 0)),
                 shape);
}

} // namespace

Tensor indicesOfMaxima(const Tensor& x, const Tensor& maxima, const dsl::Pool& pool,
                       bool columnMajor) {
  const dsl::Scope& scope = x.scope();
  const Shape sizes = spatialSizes(x);
  Ints strides = rowMajorStrides(sizes);
  for (size_t axis = 0; columnMajor && axis < sizes.size(); ++axis)
    strides[axis] = axis == 0 ? 1 : strides[axis - 1] * sizes[axis - 1];
  const auto stepping = [&](int64_t axis, int64_t step) {
    return alongAxis(countTo(scope, maxima.size(axis), DType::I64), maxima, axis) *
           static_cast<double>(step);
  };

  // Each window's first element, and how far its taps are from that.
  Tensor starts = stepping(0, rowMajorStrides(x.shape())[0]) + stepping(1, elementCount(sizes));
  op::Window window = pool.window;
  window.pads.resize(2 * sizes.size());
  Ints tapStrides;
  int64_t origin = 0;
  for (int64_t axis = 0; axis < std::ssize(sizes); ++axis) {
    starts = starts + stepping(axis + 2, window.stride(axis) * strides[axis]);
    tapStrides.push_back(window.dilation(axis) * strides[axis]);
    origin -= window.padBefore(axis) * strides[axis];
    const int64_t reached =
        (maxima.size(axis + 2) - 1) * window.stride(axis) + dsl::reachOf(window, pool.kernel, axis);
    window.pads[sizes.size() + axis] =
        std::max<int64_t>(reached - window.padBefore(axis) - sizes[axis], 0);
  }
  const Tensor values = comparable(x);
  const Tensor numbers = countTo(scope, elementCount(pool.kernel), values.dtype());
  Ints distances;
  forEachIndex(pool.kernel,
               [&](const Ints& tap) { distances.push_back(origin + dot(tap, tapStrides)); });

  const Tensor found = scope.apply(op::WindowFind{window},
                                   {values, comparable(maxima), reshape(numbers, pool.kernel)});
  const Tensor table = scope.constant(Array::fromIntegers(DType::I64, numbers.shape(), distances));
  return gatherAt(alongAxis(table, x, -1), -1, cast(found, DType::I32)) + starts;
}

OpTable unpoolingOps() { return {{"MaxUnpool", importMaxUnpool}}; }

} // namespace graft::onnx
