#include "compiler/ops/rules.h"

#include <algorithm>
#include <cstring>

namespace graft::op {
namespace {

/// The shape of what a gather takes from x.
Shape gatheredShape(const Type& x, const Type& positions, int64_t axis) {
  expectAxis(x, axis);
  if (positions.dtype != DType::I32 || positions.rank() != x.rank())
    fail("needs i32 positions with the {} axes of {}, not {}", x.rank(), toString(x),
         toString(positions));
  Shape shape = x.shape;
  shape[axis] = 1;
  shape = broadcastShapes(shape, positions.shape);
  if (x.shape[axis] == 0 && elementCount(shape) > 0)
    fail("axis {} of {} has no element to index", axis, toString(x));
  return shape;
}

/// Calls `visit(element of x, element of gathered)`, in the row-major order of the second.
template <typename Visit>
void forEachPosition(const Shape& x, const Array& positions, int64_t axis, const Shape& gathered,
                     Visit visit) {
  const auto stridesOf = [](const Shape& shape) {
    return broadcastStrides(shape, rowMajorStrides(shape), shape.size());
  };
  const Ints values = positions.integers(), positionStrides = stridesOf(positions.shape());
  Ints strides = stridesOf(x);
  const int64_t step = std::exchange(strides[axis], 0);
  int64_t element = 0;
  forEachIndex(gathered, [&](const Ints& index) {
    const int64_t position =
        std::clamp<int64_t>(values[dot(index, positionStrides)], 0, x[axis] - 1);
    visit(dot(index, strides) + position * step, element++);
  });
}

} // namespace

Types CheckIndex::infer(const Types& operands) const {
  expectOperands(operands, 1);
  expectInteger(operands[0]);
  if (size < 0 || size > maxElements)
    fail("no axis has the size {}", size);
  return {{DType::I32, operands[0].shape}};
}

Array CheckIndex::evaluate(const Arrays& operands, const Type& result) const {
  const bool isSigned = isSignedInteger(operands[0].dtype());
  Ints indices = operands[0].integers();
  for (int64_t& index : indices) {
    if (index < (isSigned ? -size : 0) || index >= size)
      fail("index {} is out of range for an axis of size {}", index, size);
    index += index < 0 ? size : 0;
  }
  return Array::fromIntegers(result.dtype, result.shape, indices);
}

Types Gather::infer(const Types& operands) const {
  expectOperands(operands, 2);
  return {{operands[0].dtype, gatheredShape(operands[0], operands[1], axis)}};
}

Array Gather::evaluate(const Arrays& operands, const Type& result) const {
  const int64_t width = byteWidth(result.dtype);
  const std::byte* table = operands[0].bytes().data();
  std::vector<std::byte> bytes(result.bytes());
  forEachPosition(operands[0].shape(), operands[1], axis, result.shape,
                  [&](int64_t from, int64_t to) {
                    std::memcpy(&bytes[to * width], table + from * width, width);
                  });
  return {result.dtype, result.shape, std::move(bytes)};
}

Types Scatter::infer(const Types& operands) const {
  expectOperands(operands, 3);
  const Type &x = operands[0], &positions = operands[1], &updates = operands[2];
  const Shape gathered = gatheredShape(x, positions, axis);
  Shape shape = x.shape;
  shape[axis] = positions.shape[axis];
  if (gathered != shape || !updates.matches({x.dtype, shape}))
    fail("positions {} and updates {} do not fit {} along axis {}", toString(positions),
         toString(updates), toString(x), axis);
  return {{x.dtype, x.shape}};
}

Array Scatter::evaluate(const Arrays& operands, const Type& result) const {
  return combineElements(combiner, operands[2], operands[0], [&](auto add) {
    forEachPosition(result.shape, operands[1], axis, operands[2].shape(), add);
  });
}

} // namespace graft::op
