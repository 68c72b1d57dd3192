#include "frontend/indexing.h"

#include "frontend/arranging.h"
#include "runtime/error.h"

#include <algorithm>

namespace graft::dsl {
namespace {

/// Evenly spaced indices.
struct Run {
  int64_t start, count, step;
};

/// The longest ones, from left to right.
std::vector<Run> runsOf(const Ints& indices) {
  std::vector<Run> runs;
  for (auto first = indices.begin(); first != indices.end(); first += runs.back().count) {
    Run& run =
        runs.emplace_back(Run{*first, 1, first + 1 == indices.end() ? 1 : first[1] - first[0]});
    while (first + run.count != indices.end() &&
           first[run.count] - first[run.count - 1] == run.step)
      ++run.count;
  }
  return runs;
}

Shape withSizes(const Tensor& x, int64_t axis, const Shape& sizes) {
  Shape shape = x.shape();
  shape.insert(shape.erase(shape.begin() + axis), sizes.begin(), sizes.end());
  return shape;
}

Tensor viewOf(const Tensor& x, int64_t axis, const Run& run) {
  return run.step == 0 ? broadcast(slice(x, axis, run.start, 1), withSizes(x, axis, {run.count}))
                       : slice(x, axis, run.start, run.count, run.step);
}

/// Indices that two nested loops give, as views: a shuffle of channels, a tiling, or each element
/// several times.
std::optional<Tensor> asTwoLoops(const Tensor& x, int64_t axis, const Ints& indices) {
  const Run inner = runsOf(indices).front();
  const int64_t size = std::ssize(indices);
  if (inner.count == size || size % inner.count != 0 || x.rank() == maxRank)
    return std::nullopt;
  const Run outer{inner.start, size / inner.count, indices[inner.count] - inner.start};
  for (int64_t i = 0; i < size; ++i)
    if (indices[i] != inner.start + i / inner.count * outer.step + i % inner.count * inner.step)
      return std::nullopt;
  const auto merged = [&](const Tensor& apart) {
    return reshape(broadcast(apart, withSizes(x, axis, {outer.count, inner.count})),
                   withSizes(x, axis, {size}));
  };
  if (inner.step == 0)
    return merged(unsqueeze(viewOf(x, axis, outer), {axis + 1}));
  if (outer.step == 0)
    return merged(unsqueeze(viewOf(x, axis, inner), {axis}));
  if (inner.step != outer.count * outer.step)
    return std::nullopt;
  const Tensor all = slice(x, axis, inner.start, size, outer.step);
  return merged(
      transpose(reshape(all, withSizes(x, axis, {inner.count, outer.count})), axis, axis + 1));
}

} // namespace

Tensor positionsOf(const Tensor& indices, int64_t size) {
  return indices.scope().apply(op::CheckIndex{size}, {indices});
}

Tensor naturalPositionsOf(const Tensor& indices, int64_t size) {
  // Without its sign, a negative index is larger than any axis.
  return positionsOf(isSignedInteger(indices.dtype()) ? cast(indices, DType::U64) : indices, size);
}

Tensor gatherAt(const Tensor& x, int64_t axis, const Tensor& positions) {
  return positions.scope().apply(op::Gather{x.axis(axis)}, {x, positions});
}

Tensor scatterAt(const Tensor& x, int64_t axis, const Tensor& positions, const Tensor& updates,
                 op::Combiner combiner) {
  return updates.scope().apply(op::Scatter{x.axis(axis), combiner}, {x, positions, updates});
}

Tensor gather(const Tensor& x, int64_t axis, const Tensor& indices) {
  axis = x.axis(axis);
  if (indices.rank() == 0)
    return squeeze(gather(x, axis, unsqueeze(indices, {0})), {axis});
  Shape apart(indices.rank(), 1), spread(x.rank() - 1, 1);
  apart.back() = x.size(axis);
  spread.insert(spread.begin() + axis, indices.shape().begin(), indices.shape().end());
  return gatherAt(reshape(x, withSizes(x, axis, apart)), axis + indices.rank() - 1,
                  reshape(positionsOf(indices, x.size(axis)), spread));
}

Tensor gather(const Tensor& x, int64_t axis, Ints indices) {
  axis = x.axis(axis);
  const int64_t size = x.size(axis);
  for (int64_t& index : indices) {
    if (index < -size || index >= size)
      fail("index {} is outside axis {} of {} in '{}'", index, axis, toString(x.shape()),
           x.scope().path());
    index += index < 0 ? size : 0;
  }
  if (indices.empty())
    return slice(x, axis, 0, 0);
  if (const std::optional<Tensor> view = asTwoLoops(x, axis, indices))
    return *view;
  // Each piece of a concat has its own code.
  constexpr size_t mostPieces = 4;
  const std::vector<Run> runs = runsOf(indices);
  if (runs.size() > mostPieces) {
    const Tensor list =
        x.scope().constant(Array::fromIntegers(DType::I32, {std::ssize(indices)}, indices));
    return gatherAt(x, axis, alongAxis(list, x, axis));
  }
  Tensors pieces;
  for (const Run& run : runs)
    pieces.push_back(viewOf(x, axis, run));
  return concat(pieces, axis);
}

} // namespace graft::dsl
