#include "frontend/reductions.h"

#include "frontend/arranging.h"
#include "frontend/mathematics.h"

#include <cmath>

namespace graft::dsl {
namespace {

Tensor reduce(op::Combiner combiner, const Tensor& x, const Ints& axes) {
  return axes.empty() ? x : x.scope().apply(op::Reduce{combiner, resolveAxes(axes, x.rank())}, {x});
}

} // namespace

Tensor sum(const Tensor& x, const Ints& axes) { return reduce(op::Combiner::Sum, x, axes); }
Tensor product(const Tensor& x, const Ints& axes) { return reduce(op::Combiner::Product, x, axes); }
Tensor largest(const Tensor& x, const Ints& axes) { return reduce(op::Combiner::Max, x, axes); }
Tensor smallest(const Tensor& x, const Ints& axes) { return reduce(op::Combiner::Min, x, axes); }

Tensor mean(const Tensor& x, const Ints& axes) {
  const Tensor total = sum(widened(x), axes);
  const auto count =
      static_cast<double>(elementCount(permuted(x.shape(), resolveAxes(axes, x.rank()))));
  return cast(isFloat(x.dtype()) ? total * (1 / count) : total / count, x.dtype());
}

Tensor logSumExp(const Tensor& x, const Ints& axes) {
  const Tensor peak = largest(x, axes);
  const Tensor shift = where(less(abs(peak), HUGE_VAL), peak, 0);
  return log(sum(exp(x - shift), axes)) + shift;
}

Tensor softmax(const Tensor& x, int64_t axis) {
  return x.scope().apply(op::Softmax{x.axis(axis)}, {x});
}

Tensor logSoftmax(const Tensor& x, int64_t axis) {
  const Tensor wide = widened(x), shifted = wide - largest(wide, {axis});
  // A peak's term of 1 would swallow the small ones, so peaks are counted apart. There `shifted` is
  // 0, with the slope of its exponential.
  const Tensor isPeak = equal(shifted, 0);
  const Tensor rest = sum(where(isPeak, shifted, exp(shifted)), {axis});
  const Tensor ties = sum(where(isPeak, scalarLike(wide, 1), 0), {axis}) - 1;
  return cast(shifted - log1p(rest + ties), x.dtype());
}

Tensor standardise(const Tensor& x, const Ints& axes, double epsilon) {
  const Tensor wide = widened(x), centred = wide - mean(wide, axes);
  return cast(centred * (1 / sqrt(mean(centred * centred, axes) + epsilon)), x.dtype());
}

/// Deviations are squared about each row's mean, while the row is in the cache, and no reshape
/// merges a map's axes. So x is read once for its statistics, in whatever layout it has.
Tensor standardiseGroups(const Tensor& x, int64_t groups, double epsilon) {
  struct Moments {
    Tensor mean, variance;
  };
  const auto pooled = [](const Moments& parts, const Ints& axes) -> Moments {
    const Tensor centre = mean(parts.mean, axes), away = parts.mean - centre;
    return {centre, mean(away * away + parts.variance, axes)};
  };
  const Tensor wide = widened(x);
  const Ints map = axesFrom(x, 2);
  const Tensor rowMeans = mean(wide, {-1}), deviations = wide - rowMeans;
  const Moments channels = pooled({rowMeans, mean(deviations * deviations, {-1})}, map);
  const Shape grouped{x.size(0), groups, x.size(1) / groups};
  const Moments all =
      pooled({reshape(channels.mean, grouped), reshape(channels.variance, grouped)}, {2});
  const auto spread = [&](const Tensor& value) {
    return reshape(broadcast(value, grouped), channels.mean.shape());
  };
  return cast((wide - spread(all.mean)) * spread(1 / sqrt(all.variance + epsilon)), x.dtype());
}

Tensor matmul(const Tensor& a, const Tensor& b) {
  const Tensor rows = a.rank() == 1 ? unsqueeze(a, {0}) : a;
  const Tensor columns = b.rank() == 1 ? unsqueeze(b, {1}) : b;
  Ints added;
  if (a.rank() == 1)
    added.push_back(-2);
  if (b.rank() == 1)
    added.push_back(-1);
  return squeeze(b.scope().apply(op::MatMul{}, {rows, columns}), added);
}

Ints axesFrom(const Tensor& x, int64_t first) {
  Ints axes = firstAxes(x.rank());
  std::erase_if(axes, [&](int64_t axis) { return axis < first; });
  return axes;
}

} // namespace graft::dsl
