#pragma once

#include "test/unit/codegen/random_drawing.h"

#include <bit>
#include <numeric>

namespace graft {

/// The steps of a random graph that move elements about.
class MoveDrawing : protected Drawing {
public:
  explicit MoveDrawing(uint64_t seed) : Drawing(seed) {}

  /// Merges two axes, splits one, or both.
  Value* reshape(Value* x) {
    Shape shape = x->shape();
    if (shape.size() > 1 && !oneIn(3)) {
      const int64_t axis = between(1, std::ssize(shape) - 1);
      shape[axis - 1] *= shape[axis];
      shape.erase(shape.begin() + axis);
    }
    if (shape.size() < 5 && (shape == x->shape() || oneIn(2))) {
      const int64_t axis = between(0, std::ssize(shape) - 1);
      const int64_t part = std::gcd(shape[axis], oneOf<int64_t>({2, 3, 4, 35, 48}));
      shape[axis] /= part;
      shape.insert(shape.begin() + axis + between(0, 1), part);
    }
    return graph_.add(op::Reshape{shape}, {x});
  }
  Value* transpose(Value* x) {
    Ints order = firstAxes(x->shape().size());
    for (int64_t axis = 1; axis < x->type.rank(); ++axis)
      std::swap(order[axis], order[between(0, axis)]);
    return graph_.add(op::Transpose{order}, {x});
  }
  Value* slice(Value* x) {
    const int64_t axis = anyAxis(x), size = x->shape()[axis], step = oneOf({1, 1, 1, 2, 3, -1, -2});
    const int64_t skipped = between(0, size / 2), most = ceilDiv(size - skipped, std::abs(step));
    return graph_.add(op::Slice{axis, step > 0 ? skipped : size - 1 - skipped,
                                between(ceilDiv(most, 2), most), step},
                      {x});
  }
  Value* broadcast(Value* x) {
    Shape shape = x->shape();
    for (int64_t& size : shape)
      size = size == 1 ? between(1, 5) : size;
    return graph_.add(op::Broadcast{shape}, {x});
  }

  Value* gather(Value* x) {
    const int64_t axis = anyAxis(x);
    return graph_.add(op::Gather{axis}, {x, positions(x, axis)});
  }
  Value* scatter(Value* x) {
    using enum op::Combiner;
    const op::Scatter scatter{anyAxis(x), oneOf({Replace, Sum, Sum, Max, Min})};
    Value* at = positions(x, scatter.axis);
    Shape shape = x->shape();
    shape[scatter.axis] = at->shape()[scatter.axis];
    return graph_.add(scatter, {x, at, partner(shape)});
  }

private:
  /// For whole slices or single elements. Constant ones may need clamping.
  Value* positions(const Value* x, int64_t axis) {
    const int64_t size = x->shape()[axis];
    const bool forSlices = oneIn(2);
    Shape shape = x->shape();
    for (int64_t& other : shape)
      other = forSlices || oneIn(3) ? 1 : other;
    shape[axis] = between(1, size + 3);
    const op::Constant::Random origin{bits_() % 1'000'000, -1, static_cast<double>(size) + 1};
    if (oneIn(2))
      return graph_.add(op::Constant{
          Array::random(DType::I32, shape, origin.seed, origin.low, origin.high), origin});
    Value* given = graph_.add(op::Input{"x" + std::to_string(inputs_++), {DType::I32, shape}});
    // Any input must do, so only some of its bits count.
    const auto mask = static_cast<double>(std::bit_floor<uint64_t>(size) - 1);
    Value* masked = apply(ScalarOp::And,
                          {given, graph_.add(op::Constant{Array::filled(DType::I32, {}, mask)})});
    return oneIn(2) ? graph_.add(op::CheckIndex{size}, {masked}) : masked;
  }
};

} // namespace graft
