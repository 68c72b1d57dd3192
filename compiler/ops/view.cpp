#include "compiler/ops/rules.h"

namespace graft::op {

Types Reshape::infer(const Types& operands) const {
  expectOperands(operands, 1);
  if (elementCount(shape) != operands[0].elements())
    fail("cannot reshape {} to {}", toString(operands[0].shape), toString(shape));
  return {{operands[0].dtype, shape}};
}

Array Reshape::evaluate(const Arrays& operands, const Type& /*result*/) const {
  return operands[0].reshaped(shape);
}

Types Transpose::infer(const Types& operands) const {
  expectOperands(operands, 1);
  if (!isPermutation(order, operands[0].shape.size()))
    fail("{} is not an order of the axes of {}", toString(order), toString(operands[0]));
  return {{operands[0].dtype, permuted(operands[0].shape, order)}};
}

Array Transpose::evaluate(const Arrays& operands, const Type& result) const {
  return operands[0].strided(result.shape, permuted(rowMajorStrides(operands[0].shape()), order));
}

Types Slice::infer(const Types& operands) const {
  expectOperands(operands, 1);
  expectAxis(operands[0], axis);
  Shape shape = operands[0].shape;
  const auto inside = [&](int64_t index) { return index >= 0 && index < shape[axis]; };
  if (step == 0 || step < -maxElements || step > maxElements || count < 0 ||
      (count > 0 && !(inside(count - 1) && inside(start) && inside(start + (count - 1) * step))))
    fail("{} elements from {}, {} apart, do not fit axis {} of {}", count, start, step, axis,
         toString(operands[0]));
  shape[axis] = count;
  return {{operands[0].dtype, shape}};
}

Array Slice::evaluate(const Arrays& operands, const Type& result) const {
  Ints strides = rowMajorStrides(operands[0].shape());
  const int64_t offset = count > 0 ? start * strides[axis] : 0;
  strides[axis] *= step;
  return operands[0].strided(result.shape, strides, offset);
}

Types Broadcast::infer(const Types& operands) const {
  expectOperands(operands, 1);
  if (broadcastShapes(operands[0].shape, shape) != shape)
    fail("cannot broadcast {} to {}", toString(operands[0].shape), toString(shape));
  return {{operands[0].dtype, shape}};
}

Array Broadcast::evaluate(const Arrays& operands, const Type& /*result*/) const {
  return operands[0].broadcastTo(shape);
}

Types Concat::infer(const Types& operands) const {
  if (operands.empty())
    fail("has no operands");
  Type result{operands[0].dtype, operands[0].shape};
  expectAxis(result, axis);
  int64_t total = 0;
  for (const Type& operand : operands) {
    expectAxis(operand, axis);
    result.shape[axis] = operand.shape[axis];
    if (!operand.matches(result))
      fail("cannot join {} and {} along axis {}", toString(operands[0]), toString(operand), axis);
    total += operand.shape[axis];
  }
  result.shape[axis] = total;
  return {result};
}

Array Concat::evaluate(const Arrays& operands, const Type& result) const {
  const int64_t rows = elementCount({result.shape.begin(), result.shape.begin() + axis});
  std::vector<std::byte> bytes;
  bytes.reserve(result.bytes());
  for (int64_t row = 0; row < rows; ++row)
    for (const Array& operand : operands) {
      const size_t length = operand.bytes().size() / rows;
      const std::span<const std::byte> part = operand.bytes().subspan(row * length, length);
      bytes.insert(bytes.end(), part.begin(), part.end());
    }
  return {result.dtype, result.shape, std::move(bytes)};
}

} // namespace graft::op
