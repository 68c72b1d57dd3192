#pragma once

#include "compiler/ops.h"
#include "runtime/error.h"

// What the ops' shape rules and evaluations share.

namespace graft::op {

inline void expectOperands(const Types& operands, size_t count) {
  if (operands.size() != count)
    fail("takes {} operands, but has {}", count, operands.size());
}

inline void expectAxis(const Type& type, int64_t axis) {
  if (axis < 0 || axis >= type.rank())
    fail("{} has no axis {}", toString(type), axis);
}

inline void expectFloat(const Type& type) {
  if (!isFloat(type.dtype))
    fail("needs a floating-point operand, not {}", toString(type));
}

inline void expectInteger(const Type& type) {
  if (isFloat(type.dtype) || type.dtype == DType::Bool)
    fail("needs an integer operand, not {}", toString(type));
}

inline void expectLevel(int64_t level, DType dtype) {
  if (level < levelsOf(dtype).first || level > levelsOf(dtype).second)
    fail("{} cannot hold {}", toString(dtype), level);
}

inline void expectSameDType(const Type& a, const Type& b) {
  if (a.dtype != b.dtype)
    fail("operands {} and {} have different element types", toString(a), toString(b));
}

inline void expectSpatial(const Type& type) {
  if (type.rank() < 3)
    fail("needs batch, channel and spatial axes, but has {}", toString(type));
}

inline Shape spatialSizes(const Shape& shape) { return {shape.begin() + 2, shape.end()}; }

/// Which element of an operand's plane a window reads, for one element of the result's plane.
struct Tap {
  int64_t result, operand;
};

/// For each position in the window, in row-major order, the taps that fall outside the padding.
std::vector<std::vector<Tap>> tapsOf(const Window& window, const Shape& sizes, const Shape& kernel);

/// Calls `compute(values...)` with each array's elements, as doubles or as wrapping 64-bit
/// integers, and rounds what it returns to `result`.
template <typename Compute, typename... Operands>
Array computeWide(const Type& result, Compute compute, const Operands&... operands) {
  if (isFloat(result.dtype))
    return Array::fromReals(result.dtype, result.shape, compute(operands.reals()...));
  const auto wrap = [](const Ints& values) {
    return std::vector<uint64_t>(values.begin(), values.end());
  };
  const std::vector<uint64_t> values = compute(wrap(operands.integers())...);
  return Array::fromIntegers(result.dtype, result.shape, {values.begin(), values.end()});
}

/// The reference value of a scalar op. `c` and `b` are ignored where the op has fewer operands.
double applyReal(ScalarOp kind, double a, double b = 0, double c = 0);
int64_t applyInteger(ScalarOp kind, DType dtype, int64_t a, int64_t b = 0, int64_t c = 0);

/// Combines elements of `operand` into those of `start`: `visit(add)` calls `add(to, from)`.
template <typename Visit>
Array combineElements(Combiner combiner, const Array& operand, const Array& start, Visit visit) {
  const ScalarOp kind = scalarOpOf(combiner);
  if (isFloat(start.dtype())) {
    std::vector<double> totals = start.reals();
    const std::vector<double> values = operand.reals();
    visit(
        [&](int64_t to, int64_t from) { totals[to] = applyReal(kind, values[from], totals[to]); });
    return Array::fromReals(start.dtype(), start.shape(), totals);
  }
  Ints totals = start.integers();
  const Ints values = operand.integers();
  visit([&](int64_t to, int64_t from) {
    totals[to] = applyInteger(kind, start.dtype(), values[from], totals[to]);
  });
  return Array::fromIntegers(start.dtype(), start.shape(), totals);
}

/// The same, from the combiner's identity.
template <typename Visit>
Array combineElements(Combiner combiner, const Array& operand, const Type& result, Visit visit) {
  return combineElements(combiner, operand,
                         identityOf(combiner, result.dtype).broadcastTo(result.shape), visit);
}

} // namespace graft::op
