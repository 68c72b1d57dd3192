#include "frontend/arranging.h"
#include "frontend/mathematics.h"
#include "frontend/onnx/call.h"
#include "frontend/running.h"
#include "frontend/top_k.h"

#include <cmath>

// Ops whose usual algorithms take the elements one after another.

namespace graft::onnx {
namespace {

Results importTopK(Call& call) {
  const Tensor x = call.input(0);
  const int64_t axis = call.integer("axis", -1);
  const int64_t k = call.opset() < 10 ? call.required<int64_t>("k") : call.oneInteger(1);
  const bool largest = call.opset() < 11 || call.flag("largest", true);
  if (call.opset() >= 11)
    call.ignore("sorted"); // Any order will do where it is not asked for.
  const Tensor positions =
      topPositions(x, axis, k, largest ? dsl::Extreme::Largest : dsl::Extreme::Smallest);
  return Tensors{gatherAt(x, axis, positions), cast(positions, DType::I64)};
}

template <op::Combiner Combiner>
Results importCumulative(Call& call) {
  return accumulate(call.input(0), call.oneInteger(1),
                    {Combiner, call.flag("exclusive"), call.flag("reverse")});
}

Tensor logAddExp(const Tensor& a, const Tensor& b) {
  const Tensor rises = less(a, b), high = where(rises, b, a), low = where(rises, a, b);
  return high + log1p(exp(low - where(less(abs(high), HUGE_VAL), high, 0)));
}

/// Each step doubles the reach of every result. One shift for the whole axis would lose the
/// prefixes that are far below its peak.
Results importLogCumSumExp(Call& call) {
  Tensor y = widened(call.input(0));
  const int64_t axis = call.integer("axis", 0), size = y.size(axis);
  for (int64_t reach = 1; reach < size; reach *= 2) {
    const Tensor joined =
        logAddExp(slice(y, axis, 0, size - reach), slice(y, axis, reach, size - reach));
    y = dsl::concat({slice(y, axis, 0, reach), joined}, axis);
  }
  return cast(y, call.input(0).dtype());
}

/// Gaussian elimination with partial pivoting. Each step leaves a matrix that is one smaller.
Results importDet(Call& call) {
  constexpr int64_t largestMatrix = 64;
  Tensor matrix = widened(call.input(0));
  const int64_t size = matrix.size(-1);
  if (matrix.size(-2) != size || size > largestMatrix)
    fail("it takes square matrices of up to {} rows, not {}", largestMatrix,
         toString(matrix.shape()));
  Shape shape = matrix.shape();
  shape.end()[-1] = shape.end()[-2] = 1;
  Tensor product = filled(call.scope(), matrix.dtype(), shape, 1);
  for (int64_t left = size - 1; left >= 0; --left) {
    const Tensor chosen = topPositions(abs(slice(matrix, -1, 0, 1)), -2, 1);
    const Tensor row = gatherAt(matrix, -2, chosen), pivot = slice(row, -1, 0, 1);
    product = product * where(equal(chosen, 0), pivot, -pivot);
    const Tensor isChosen = equal(alongAxis(countTo(call.scope(), left + 1), matrix, -2), chosen);
    const Tensor others = slice(where(isChosen, slice(matrix, -2, 0, 1), matrix), -2, 1, left);
    const Tensor factors = slice(others, -1, 0, 1) / where(equal(pivot, 0), 1, pivot);
    matrix = slice(others - factors * row, -1, 1, left);
  }
  return cast(squeeze(product, {-2, -1}), call.input(0).dtype());
}

} // namespace

OpTable orderedOps() {
  return {
      {"CumProd", importCumulative<op::Combiner::Product>},
      {"CumSum", importCumulative<op::Combiner::Sum>},
      {"Det", importDet},
      {"LogCumSumExp", importLogCumSumExp},
      {"TopK", importTopK},
  };
}

} // namespace graft::onnx
