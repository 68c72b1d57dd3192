#include "frontend/sampling.h"

#include "frontend/arranging.h"
#include "frontend/mathematics.h"
#include "frontend/training.h"
#include "frontend/windows.h"
#include "runtime/error.h"

namespace graft::dsl {
namespace {

using Filter = Sampling::Filter;
using Outside = Sampling::Outside;

/// Keys's kernel with a slope of -0.75, as in PyTorch, for distances up to 2.
Tensor cubicWeights(const Tensor& distance) {
  constexpr double a = -0.75;
  const Tensor near = (distance * (a + 2) - (a + 3)) * distance * distance + 1;
  const Tensor far = (((distance - 5) * distance + 8) * distance - 4) * a;
  return where(less(distance, 1), near, far);
}

Tensor mirrored(const Tensor& places, double size, Outside outside) {
  const double doubledEnds = outside == Outside::MirrorAtEdge ? 1 : 0;
  const double period = std::max(2 * (size - 1 + doubledEnds), 1.0);
  const Tensor phase = places - floor(places / period) * period;
  return where(less(phase, size), phase, (period - doubledEnds) - phase);
}

} // namespace

Taps tapsAt(const Tensor& coordinates, int64_t size, int64_t tapAxis, const Sampling& sampling) {
  const auto end = static_cast<double>(size);
  const bool mirrors = sampling.outside >= Outside::MirrorAtCentre;
  // No tap reaches the map from further out, and an infinity would make the weights NaN.
  const Tensor at = mirrors ? coordinates : clip(coordinates, -3, end + 2);
  const Tensor fixed = stopGradient(at);
  Tensor places = round(fixed), weights = fixed - fixed + 1;
  if (sampling.filter != Filter::Nearest) {
    const int64_t reach = sampling.filter == Filter::Linear ? 1 : 2;
    const Tensor offsets = alongAxis(countTo(at.scope(), 2 * reach, at.dtype()), at, tapAxis) -
                           static_cast<double>(reach - 1);
    const Tensor below = floor(fixed), fraction = at - below;
    const Tensor distance = where(less(0, offsets), offsets - fraction, fraction - offsets);
    places = below + offsets;
    weights = sampling.filter == Filter::Linear ? 1 - distance : cubicWeights(distance);
  }
  Taps taps{cast(clip(mirrors ? mirrored(places, end, sampling.outside) : places, 0, end - 1),
                 DType::I32),
            weights};
  if (sampling.outside == Outside::Zeros)
    taps.isVoid = logicalOr(less(places, 0), greater(places, end - 1));
  return taps;
}

Tensor weighTaps(const Tensor& x, const std::vector<Taps>& taps) {
  const Shape sizes = spatialSizes(x);
  Taps all = taps.at(0);
  for (size_t axis = 1; axis < sizes.size(); ++axis) {
    const Taps& next = taps.at(axis);
    all.positions = all.positions * static_cast<double>(sizes[axis]) + next.positions;
    all.weights = all.weights * next.weights;
    if (next.isVoid)
      all.isVoid = all.isVoid ? logicalOr(*all.isVoid, *next.isVoid) : next.isVoid;
  }
  Shape flat(all.positions.rank(), 1);
  flat[0] = x.size(0);
  flat[1] = x.size(1);
  flat.back() = elementCount(sizes);
  const Tensor elements = cast(gatherAt(reshape(x, flat), -1, all.positions), all.weights.dtype());
  return (all.isVoid ? where(*all.isVoid, 0, elements) : elements) * all.weights;
}

Tensor sampleAt(const Tensor& x, const Tensors& coordinates, const Sampling& sampling) {
  const Shape sizes = spatialSizes(x);
  if (coordinates.size() != sizes.size())
    fail("{} in '{}' cannot be sampled at {} coordinates", toString(x.shape()), x.scope().path(),
         coordinates.size());
  std::vector<Taps> taps;
  Ints tapAxes;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    Shape shape(sizes.size() + 3, 1);
    shape.front() = x.size(0);
    shape.back() = coordinates[axis].size(1);
    tapAxes.push_back(static_cast<int64_t>(axis) + 2);
    taps.push_back(
        tapsAt(reshape(widened(coordinates[axis]), shape), sizes[axis], tapAxes.back(), sampling));
  }
  return cast(squeeze(sum(weighTaps(x, taps), tapAxes), tapAxes), x.dtype());
}

} // namespace graft::dsl
