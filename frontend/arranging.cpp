#include "frontend/arranging.h"

#include "compiler/limits.h"
#include "runtime/error.h"

namespace graft::dsl {

Tensor filled(const Scope& scope, DType dtype, const Shape& shape, double value) {
  return broadcast(scope.constant(Array::filled(dtype, {}, value)), shape);
}

Tensor countTo(const Scope& scope, int64_t count, DType dtype) {
  return scope.constant(
      Array::fromIntegers(dtype, {count}, firstAxes(computedElementCount({count}))));
}

Tensor alongAxis(const Tensor& list, const Tensor& like, int64_t axis) {
  Shape shape(like.rank(), 1);
  shape[like.axis(axis)] = list.size(0);
  return reshape(list, shape);
}

Tensor within(const Tensor& x, const Tensor& operand) {
  if (broadcastShapes(x.shape(), operand.shape()) != x.shape())
    fail("{} does not broadcast to {}", toString(operand.shape()), toString(x.shape()));
  return operand;
}

Tensor elementAt(const Tensor& x, int64_t axis, int64_t position) {
  return squeeze(slice(x, axis, position, 1), {axis});
}

Tensor stack(Tensors parts, int64_t axis) {
  for (Tensor& part : parts)
    part = unsqueeze(part, {axis});
  return concat(parts, axis);
}

Tensor repeatEach(const Tensor& x, const Ints& counts) {
  Shape apart, copies, merged;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    apart.push_back(x.size(axis));
    copies.push_back(x.size(axis));
    merged.push_back(elementCount({x.size(axis), counts[axis]}));
    if (counts[axis] != 1) {
      apart.push_back(1);
      copies.push_back(counts[axis]);
    }
  }
  return reshape(broadcast(reshape(x, apart), copies), merged);
}

} // namespace graft::dsl
