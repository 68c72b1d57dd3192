#include "frontend/top_k.h"

#include "frontend/arranging.h"
#include "frontend/mathematics.h"
#include "frontend/reductions.h"
#include "frontend/training.h"
#include "runtime/error.h"

#include <bit>
#include <cmath>

// A tournament: the best k elements lie in the k groups with the best maxima. That takes time in
// proportion to the row, plus a few sorts of a small multiple of k, all of it in vectors.

namespace graft::dsl {
namespace {

/// So many are sorted in about the time that another round would take.
constexpr int64_t fewCandidates = 128;
/// Past this, a sorting network beats comparing every pair.
constexpr int64_t mostCounted = 1024;

/// Rows of elements, each with the place that it came from. Those of a row differ.
struct Candidates {
  Tensor keys, places;
};

Tensor placesOf(const Tensor& keys) { return unsqueeze(countTo(keys.scope(), keys.size(1)), {0}); }

/// With the type's lowest value.
Tensor paddedTo(const Tensor& x, int64_t size) {
  const Tensor lowest = x.scope().constant(op::identityOf(op::Combiner::Max, x.dtype()));
  return pad(x, 1, 0, size - x.size(1), lowest);
}

Tensor precedes(const Candidates& a, const Candidates& b) {
  const Tensor early = scalarLike(a.places, -1);
  const Tensor unlessTied = where(less(b.keys, a.keys), early, maxElements);
  return less(where(equal(a.keys, b.keys), a.places, unlessTied), b.places);
}

/// An element's rank is the number that precede it.
Tensor firstByCounting(const Candidates& all, int64_t k) {
  const auto spread = [&](int64_t axis) {
    return Candidates{unsqueeze(all.keys, {axis}), unsqueeze(all.places, {axis})};
  };
  const Tensor ranks = sum(cast(precedes(spread(2), spread(1)), DType::I32), {1});
  const Tensor wanted = unsqueeze(countTo(ranks.scope(), k), {1});
  return squeeze(sum(where(equal(ranks, wanted), spread(1).places, 0), {2}), {2});
}

/// Batcher's bitonic sort. Every pass is the same code, with another table of partners.
Tensor firstByNetwork(Candidates all, int64_t k) {
  const auto size = static_cast<int64_t>(std::bit_ceil<uint64_t>(all.keys.size(1)));
  all = {paddedTo(all.keys, size), pad(all.places, 1, 0, size - all.keys.size(1), maxElements - 1)};
  const Tensor own = placesOf(all.keys);
  std::map<int64_t, std::pair<Tensor, Tensor>> tables;
  for (int64_t run = 2; run <= size; run *= 2)
    for (int64_t distance = run / 2; distance > 0; distance /= 2) {
      const int64_t flipped = 2 * distance == run ? run - 1 : distance;
      if (!tables.contains(flipped)) {
        const Tensor partners = bitwiseXor(own, static_cast<double>(flipped));
        tables.emplace(flipped, std::pair(partners, less(own, partners)));
      }
      const auto& [partners, takesBetter] = tables.at(flipped);
      const Candidates other{gatherAt(all.keys, 1, partners), gatherAt(all.places, 1, partners)};
      const Tensor swaps = equal(precedes(other, all), takesBetter);
      all = {where(swaps, other.keys, all.keys), where(swaps, other.places, all.places)};
    }
  return slice(all.places, 1, 0, k);
}

Tensor firstPlaces(const Candidates& all, int64_t k) {
  const int64_t size = all.keys.size(1);
  const bool counts = size <= mostCounted && all.keys.size(0) <= maxElements / (size * size);
  return counts ? firstByCounting(all, k) : firstByNetwork(all, k);
}

Tensor bestPlaces(const Tensor& keys, int64_t k) {
  const int64_t rows = keys.size(0), size = keys.size(1);
  if (size <= std::max(3 * k, fewCandidates / 2))
    return firstPlaces({keys, placesOf(keys)}, k);
  const auto balanced = static_cast<int64_t>(std::ceil(std::sqrt(ceilDiv(size, k))));
  const int64_t group = std::max<int64_t>(std::min(balanced, fewCandidates / k), 2);
  const Tensor padded = paddedTo(keys, roundUp(size, group));
  const Tensor maxima = squeeze(largest(reshape(padded, {rows, -1, group}), {2}), {2});
  const Tensor starts = unsqueeze(bestPlaces(maxima, k), {1}) * static_cast<double>(group);
  const Tensor places = flatten(starts + unsqueeze(countTo(keys.scope(), group), {1}));
  return firstPlaces({gatherAt(padded, 1, places), places}, k);
}

/// Larger for an element that is more extreme, and never NaN.
Tensor keysOf(const Tensor& x, Extreme extreme) {
  if (!isFloat(x.dtype()))
    return extreme == Extreme::Largest ? x : bitwiseNot(x);
  const Tensor wide = widened(stopGradient(x));
  return where(isNaN(wide), HUGE_VAL, extreme == Extreme::Largest ? wide : -wide);
}

} // namespace

Tensor topPositions(const Tensor& x, int64_t axis, int64_t k, Extreme extreme) {
  if (k < 0 || k > x.size(axis))
    fail("cannot take {} elements from axis {} of {} in '{}'", k, axis, toString(x.shape()),
         x.scope().path());
  const Tensor rows = transpose(x, axis, -1);
  Shape shape = rows.shape();
  shape.back() = k;
  const Tensor places =
      elementCount(shape) == 0
          ? filled(x.scope(), DType::I32, shape, 0)
          : reshape(bestPlaces(reshape(keysOf(rows, extreme), {-1, rows.size(-1)}), k), shape);
  return transpose(places, axis, -1);
}

} // namespace graft::dsl
