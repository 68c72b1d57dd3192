#pragma once

#include "compiler/graph.h"

#include <algorithm>
#include <cmath>
#include <random>

namespace graft {

/// A random graph in the making, and the sizes and tensors that its steps draw.
class Drawing {
protected:
  explicit Drawing(uint64_t seed) : bits_(seed), large_(seed % 4 == 0) {
    using enum DType;
    if (oneIn(6))
      dtype_ = oneOf({F64, F64, I32, I32, I8, U8, I16, I64});
  }

  // The standard's distributions differ between libraries.
  int64_t between(int64_t low, int64_t high) {
    return low + static_cast<int64_t>(bits_() % (high - low + 1));
  }
  bool oneIn(int64_t count) { return between(1, count) == 1; }
  template <typename Element>
  Element oneOf(const std::vector<Element>& choices) {
    return choices[between(0, std::ssize(choices) - 1)];
  }
  template <typename Element>
  Element oneOf(std::initializer_list<Element> choices) {
    return oneOf(std::vector(choices));
  }

  int64_t mostElements() const { return large_ ? 400'000 : 20'000; }
  int64_t channels() {
    return oneIn(2) ? between(1, 20) : oneOf({3, 8, 12, 16, 24, 32, 40, large_ ? 96 : 4});
  }
  int64_t anyAxis(const Value* x) { return between(0, x->type.rank() - 1); }

  Value* input(Shape shape) {
    return graph_.add(op::Input{"x" + std::to_string(inputs_++), {dtype_, std::move(shape)}});
  }
  Value* constant(const Shape& shape, double low, double high) {
    const op::Constant::Random origin{bits_() % 1'000'000, isFloat(dtype_) ? low : -9,
                                      isFloat(dtype_) ? high : 9};
    return graph_.add(
        op::Constant{Array::random(dtype_, shape, origin.seed, origin.low, origin.high), origin});
  }
  Value* number(double value) { return graph_.add(op::Constant{Array::filled(dtype_, {}, value)}); }
  Value* apply(ScalarOp kind, Values operands) {
    return graph_.add(op::Scalar{kind}, std::move(operands));
  }
  Value* shrunk(Value* x, double divisor) {
    return isFloat(dtype_) ? apply(ScalarOp::Div, {x, number(divisor)}) : x;
  }
  /// Factors for a sum of so many products.
  Value* weights(const Shape& shape, int64_t terms) {
    const double bound = std::sqrt(3.0 / static_cast<double>(terms));
    return oneIn(6) ? shrunk(input(shape), 1 / bound) : constant(shape, -bound, bound);
  }
  /// An earlier value of this shape if there is one, or else a new one.
  Value* partner(const Shape& shape) {
    Values fitting = earlier_;
    std::erase_if(fitting, [&](const Value* value) { return value->shape() != shape; });
    if (!fitting.empty() && !oneIn(4))
      return oneOf(fitting);
    return oneIn(2) ? input(shape) : constant(shape, -1, 1);
  }

  std::mt19937_64 bits_;
  bool large_;
  DType dtype_ = DType::F32;
  Graph graph_;
  Values earlier_;
  int64_t inputs_ = 0;
};

} // namespace graft
