#include "frontend/indexing.h"

#include "frontend/arranging.h"
#include "frontend/onnx/call.h"

// Ops that move elements to or from the places that indices name.

namespace graft::onnx {
namespace {

Shape sizesOf(const Tensor& x, int64_t first, int64_t end) {
  return {x.shape().begin() + first, x.shape().begin() + end};
}

Shape joined(Shape first, const Shape& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

Results importGather(Call& call) {
  const Tensor x = call.input(0), indices = call.input(1);
  const int64_t axis = x.axis(call.integer("axis", 0));
  if (call.known(indices) == nullptr)
    return gather(x, axis, indices);
  return reshape(
      gather(x, axis, call.integers(1)),
      joined(joined(sizesOf(x, 0, axis), indices.shape()), sizesOf(x, axis + 1, x.rank())));
}

/// The part of x that indices reach, since they may be smaller along the other axes.
Tensor reachedBy(const Tensor& indices, Tensor x, int64_t axis) {
  for (int64_t other = 0; other < x.rank(); ++other) {
    if (other != axis && indices.size(other) > x.size(other))
      fail("indices {} are larger than the data {} on axis {}", toString(indices.shape()),
           toString(x.shape()), other);
    if (other != axis)
      x = slice(x, other, 0, indices.size(other));
  }
  return x;
}

Results importGatherElements(Call& call) {
  const Tensor x = call.input(0), indices = call.inputOfRank(1, x.rank());
  const int64_t axis = x.axis(call.integer("axis", 0));
  return gatherAt(reachedBy(indices, x, axis), axis, positionsOf(indices, x.size(axis)));
}

/// Each term is divided before it is added, so no sum overflows. Integers are exact, and round
/// down.
Tensor scatterMeans(const Tensor& x, int64_t axis, const Tensor& positions, const Tensor& updates) {
  if (x.dtype() == DType::Bool)
    fail("booleans have no mean");
  const DType wide = isFloat(x.dtype())           ? DType::F64
                     : isSignedInteger(x.dtype()) ? DType::I64
                                                  : DType::U64;
  const auto added = [&](const Tensor& first, const Tensor& others) {
    return scatterAt(first, axis, positions, others, op::Combiner::Sum);
  };
  const auto ones = [](const Tensor& like) {
    return filled(like.scope(), DType::I32, like.shape(), 1);
  };
  const Tensor counts = cast(added(ones(x), ones(updates)), wide),
               shares = gatherAt(counts, axis, positions);
  const Tensor first = cast(x, wide), others = cast(updates, wide);
  const Tensor quotients = added(first / counts, others / shares);
  if (isFloat(wide))
    return cast(quotients, x.dtype());
  const Tensor rest = added(first - first / counts * counts, others - others / shares * shares);
  const Tensor roundedUp = less(rest, rest / counts * counts);
  return cast(quotients + rest / counts - cast(roundedUp, wide), x.dtype());
}

/// `scatterAt`, with the node's reduction.
Tensor scatter(Call& call, const Tensor& x, int64_t axis, const Tensor& positions,
               const Tensor& updates) {
  using enum op::Combiner;
  static const std::map<std::string_view, op::Combiner> combiners = {
      {"none", Replace}, {"add", Sum}, {"mul", Product}, {"max", Max}, {"min", Min}};
  if (call.opset() >= 29 && call.find<std::string>("reduction") == "mean")
    return scatterMeans(x, axis, positions, updates);
  const std::string_view reduction =
      call.opset() < 16   ? "none"
      : call.opset() < 18 ? call.choice("reduction", {"none", "add", "mul"})
                          : call.choice("reduction", {"none", "add", "mul", "max", "min"});
  return scatterAt(x, axis, positions, updates, combiners.at(reduction));
}

Results importScatterElements(Call& call) {
  const Tensor x = call.input(0), indices = call.inputOfRank(1, x.rank());
  const int64_t axis = x.axis(call.integer("axis", 0));
  Tensor y = scatter(call, reachedBy(indices, x, axis), axis, positionsOf(indices, x.size(axis)),
                     call.inputOfShape(2, indices.shape()));
  // The rest of x goes back round it.
  for (int64_t other = 0; other < x.rank(); ++other) {
    const int64_t reached = y.size(other);
    if (reached == x.size(other))
      continue;
    Tensor rest = slice(x, other, reached, x.size(other) - reached);
    for (int64_t later = other + 1; later < x.rank(); ++later)
      rest = slice(rest, later, 0, y.size(later));
    y = dsl::concat({y, rest}, other);
  }
  return y;
}

/// Tuples of indices as positions in one merged axis of x, after `batchAxes` others.
struct Tuples {
  Tensor table;     ///< [batch, merged, slice]
  Tensor positions; ///< [batch, tuples, 1]
  Shape gathered;
};

Tuples tuplesOf(const Tensor& x, const Tensor& indices, int64_t batchAxes) {
  const int64_t depth = indices.size(-1);
  if (batchAxes < 0 || batchAxes >= indices.rank() || batchAxes + depth > x.rank() ||
      sizesOf(x, 0, batchAxes) != sizesOf(indices, 0, batchAxes))
    fail("indices {} with {} batch axes do not suit {}", toString(indices.shape()), batchAxes,
         toString(x.shape()));
  const int64_t batch = elementCount(sizesOf(x, 0, batchAxes));
  const int64_t count = elementCount(sizesOf(indices, batchAxes, indices.rank() - 1));
  const Tensor columns = reshape(indices, {batch, count, depth});
  Tensor positions = filled(x.scope(), DType::I32, {batch, count, 1}, 0);
  for (int64_t column = 0; column < depth; ++column) {
    const int64_t size = x.size(batchAxes + column);
    const Tensor next = positionsOf(slice(columns, 2, column, 1), size);
    positions = column == 0 ? next : positions * static_cast<double>(size) + next;
  }
  const Shape rest = sizesOf(x, batchAxes + depth, x.rank());
  return {reshape(x, {batch, elementCount(sizesOf(x, batchAxes, batchAxes + depth)),
                      elementCount(rest)}),
          positions, joined(sizesOf(indices, 0, indices.rank() - 1), rest)};
}

Results importGatherND(Call& call) {
  const Tuples tuples =
      tuplesOf(call.input(0), call.input(1), call.opset() < 12 ? 0 : call.integer("batch_dims", 0));
  return reshape(gatherAt(tuples.table, 1, tuples.positions), tuples.gathered);
}

Results importScatterND(Call& call) {
  const auto [table, positions, gathered] = tuplesOf(call.input(0), call.input(1), 0);
  const Tensor updates =
      reshape(call.inputOfShape(2, gathered), {1, positions.size(1), table.size(2)});
  return reshape(scatter(call, table, 1, positions, updates), call.input(0).shape());
}

Results importTensorScatter(Call& call) {
  const Tensor cache = call.input(0), update = call.inputOfRank(1, cache.rank());
  const int64_t axis = cache.axis(call.integer("axis", -2)), size = cache.size(axis);
  if (axis == 0 || update.size(axis) > size)
    fail("{} cannot be written along axis {} of {}", toString(update.shape()), axis,
         toString(cache.shape()));
  Tensor indices = alongAxis(countTo(call.scope(), update.size(axis), DType::I64), cache, axis);
  if (call.hasInput(2))
    indices = indices + alongAxis(call.inputOfShape(2, {cache.size(0)}), cache, 0);
  const auto period = static_cast<double>(size);
  const Tensor positions = call.choice("mode", {"linear", "circular"}) == "circular"
                               ? positionsOf(indices - indices / period * period, size)
                               : naturalPositionsOf(indices, size);
  return scatterAt(cache, axis, positions, update);
}

Results importReverseSequence(Call& call) {
  const Tensor x = call.input(0);
  const int64_t batch = call.integer("batch_axis", 1), time = call.integer("time_axis", 0);
  if (!isPermutation({batch, time}, 2))
    fail("its batch and time axes must be 0 and 1, in either order");
  const Tensor lengths = alongAxis(
      naturalPositionsOf(call.inputOfShape(1, {x.size(batch)}), x.size(time) + 1), x, batch);
  const Tensor steps = alongAxis(countTo(call.scope(), x.size(time)), x, time);
  return gatherAt(x, time, where(less(steps, lengths), lengths - 1 - steps, steps));
}

} // namespace

OpTable indexingOps() {
  return {
      {"Gather", importGather},           {"GatherElements", importGatherElements},
      {"GatherND", importGatherND},       {"ReverseSequence", importReverseSequence},
      {"Scatter", importScatterElements}, {"ScatterElements", importScatterElements},
      {"ScatterND", importScatterND},     {"TensorScatter", importTensorScatter},
  };
}

} // namespace graft::onnx
