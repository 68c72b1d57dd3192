#include "frontend/resize.h"

#include "compiler/limits.h"
#include "frontend/arranging.h"
#include "frontend/indexing.h"
#include "frontend/reductions.h"
#include "runtime/error.h"

#include <algorithm>
#include <cmath>

namespace graft::dsl {
namespace {

struct Tap {
  int64_t position;
  double weight;
};

double weightAt(double distance, const Filter& filter) {
  const double d = std::abs(distance) / filter.width;
  if (!filter.cubic)
    return 1 - d;
  const double a = *filter.cubic;
  return d <= 1 ? ((a + 2) * d - (a + 3)) * d * d + 1 : (((d - 5) * d + 8) * d - 4) * a;
}

/// At least one, each at another position of an axis of `size`, with weights that add up to 1.
std::vector<Tap> tapsAround(double place, int64_t size, const Filter& filter) {
  const double reach = filter.width * (filter.cubic ? 2 : 1);
  const auto withinAxis = [&](int64_t position) {
    return std::clamp<int64_t>(position, 0, size - 1);
  };
  std::vector<Tap> taps;
  double total = 0;
  for (auto position = static_cast<int64_t>(std::floor(place - reach)) + 1;
       static_cast<double>(position) < place + reach; ++position) {
    const double weight = weightAt(static_cast<double>(position) - place, filter);
    if (weight == 0 || (filter.excludesOutside && position != withinAxis(position)))
      continue;
    if (taps.empty() || taps.back().position != withinAxis(position))
      taps.push_back({withinAxis(position), 0});
    taps.back().weight += weight;
    total += weight;
  }
  if (total == 0)
    return {{withinAxis(std::llround(place)), 1}};
  for (Tap& tap : taps)
    tap.weight /= total;
  return taps;
}

Tensor pick(const Tensor& x, int64_t axis, const Ints& positions) {
  if (positions == firstAxes(x.size(axis)))
    return x;
  const Tensor list =
      x.scope().constant(Array::fromIntegers(DType::I32, {std::ssize(positions)}, positions));
  return gatherAt(x, axis, alongAxis(list, x, axis));
}

/// How many times in a row the positions name each element of an axis, if that is all they do.
std::optional<int64_t> repeatsIn(const Ints& positions, int64_t size) {
  if (size == 0 || positions.empty() || std::ssize(positions) % size != 0)
    return std::nullopt;
  const int64_t count = std::ssize(positions) / size;
  for (int64_t index = 0; index < std::ssize(positions); ++index)
    if (positions[index] != index / count)
      return std::nullopt;
  return count;
}

/// [to, from]. Each row shares 1 between the two positions whose centres are nearest to its own.
Tensor interpolation(const Tensor& like, int64_t from, int64_t to) {
  std::vector<double> weights(computedElementCount({to, from}));
  const double step = static_cast<double>(from) / static_cast<double>(to);
  for (int64_t row = 0; row < to; ++row)
    for (const Tap& tap : tapsAround((static_cast<double>(row) + 0.5) * step - 0.5, from, {}))
      weights[row * from + tap.position] = tap.weight;
  return like.scope().constant(Array::fromReals(like.dtype(), {to, from}, weights));
}

} // namespace

Tensor interpolate(const Tensor& x, int64_t axis, const std::vector<double>& places,
                   const Filter& filter) {
  axis = x.axis(axis);
  const int64_t count = std::ssize(places);
  computedElementCount(
      {count, static_cast<int64_t>(std::min<double>(4 * filter.width, maxElements))});
  std::vector<std::vector<Tap>> rows;
  size_t longest = 1;
  for (const double place : places)
    longest = std::max(longest, rows.emplace_back(tapsAround(place, x.size(axis), filter)).size());
  // Tap by tap. A shorter row repeats its last position, so it reads nothing further away.
  Ints positions;
  std::vector<double> weights;
  for (size_t tap = 0; tap < longest; ++tap)
    for (const std::vector<Tap>& row : rows) {
      positions.push_back(row[std::min(tap, row.size() - 1)].position);
      weights.push_back(tap < row.size() ? row[tap].weight : 0);
    }
  if (longest == 1)
    return pick(x, axis, positions);
  const auto weighted = [&](int64_t first, int64_t length) {
    const std::vector<double> part(weights.begin() + first, weights.begin() + first + length);
    const Tensor factors = x.scope().constant(Array::fromReals(x.dtype(), {length}, part));
    return pick(x, axis, {positions.begin() + first, positions.begin() + first + length}) *
           alongAxis(factors, x, axis);
  };
  // A few taps make one expression, which stores no terms.
  constexpr size_t mostSpeltOut = 8;
  if (longest <= mostSpeltOut) {
    Tensor total = weighted(0, count);
    for (int64_t first = count; first < std::ssize(positions); first += count)
      total = total + weighted(first, count);
    return total;
  }
  Shape byTap = x.shape();
  byTap[axis] = count;
  byTap.insert(byTap.begin() + axis, static_cast<int64_t>(longest));
  return squeeze(sum(reshape(weighted(0, std::ssize(positions)), byTap), {axis}), {axis});
}

Tensor resample(const Tensor& x, const std::vector<Ints>& positions) {
  Tensor y = x;
  Ints counts;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    const std::optional<int64_t> repeats = repeatsIn(positions[axis], x.size(axis));
    counts.push_back(repeats.value_or(1));
    if (!repeats)
      y = pick(y, axis, positions[axis]);
  }
  return repeatEach(y, counts);
}

Tensor resizeBilinear(const Tensor& x, int64_t height, int64_t width) {
  if (x.rank() != 4 || !isFloat(x.dtype()) || std::min({x.size(2), x.size(3), height, width}) < 1)
    fail("cannot resize {} in '{}' to {}x{}", toString(x.value()->type), x.scope().path(), height,
         width);
  // With channels last, both products run along the channels, which are many, not the few columns.
  const int64_t batch = x.size(0), channels = x.size(1);
  Tensor y = permute(x, {0, 2, 3, 1});
  if (height != x.size(2))
    y = reshape(matmul(interpolation(x, x.size(2), height), flatten(y, 2)),
                {batch, height, x.size(3), channels});
  if (width != x.size(3))
    y = matmul(interpolation(x, x.size(3), width), y);
  return permute(y, {0, 3, 1, 2});
}

} // namespace graft::dsl
