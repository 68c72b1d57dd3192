#include "passes/sink_transposes.h"

#include <algorithm>

namespace graft {
namespace {

/// [N, C, ...] to [N, ..., C].
Ints channelsLastOrder(size_t rank) {
  Ints order = firstAxes(rank);
  std::rotate(order.begin() + 1, order.begin() + 2, order.end());
  return order;
}

Ints channelsFirstOrder(size_t rank) {
  Ints order = firstAxes(rank);
  std::rotate(order.begin() + 1, order.end() - 1, order.end());
  return order;
}

Shape withRank(Shape shape, size_t rank) {
  shape.insert(shape.begin(), rank - shape.size(), 1);
  return shape;
}

/// Whether both orders list the elements alike, as for a bias or a gate.
bool isSameEitherWay(const Shape& shape) {
  return shape.back() == 1 || shape.front() * shape.back() == elementCount(shape);
}

/// The op as it applies to operands from before the transpose.
Op withAxesOf(Op op, const Ints& order) {
  if (auto* concat = std::get_if<op::Concat>(&op))
    concat->axis = order[concat->axis];
  if (auto* slice = std::get_if<op::Slice>(&op))
    slice->axis = order[slice->axis];
  if (auto* reduce = std::get_if<op::Reduce>(&op)) {
    reduce->axes = permuted(order, reduce->axes);
    std::ranges::sort(reduce->axes);
  }
  return op;
}

} // namespace

Value* sinkTranspose(const Node& node, Rewriter& rewriter) {
  const size_t rank = node.result()->shape().size();
  // With three axes, the same order is any matrix's transpose.
  if (rank < 4 || !node.is<op::Scalar, op::Cast, op::Quantise, op::Dequantise, op::Concat,
                           op::Slice, op::Reduce>())
    return nullptr;
  const op::Transpose last{channelsLastOrder(rank)};
  const auto isTransposed = [&](const Value* value) { return value->producer->op == Op(last); };
  const auto turnsFreely = [&](Value* value) {
    return isTransposed(value) || throughViews(value)->constant() != nullptr ||
           isSameEitherWay(withRank(value->shape(), rank));
  };
  if (std::ranges::none_of(node.operands, isTransposed) ||
      !std::ranges::all_of(node.operands, turnsFreely))
    return nullptr;

  const op::Transpose first{channelsFirstOrder(rank)};
  Values operands = node.operands;
  for (Value*& operand : operands) {
    const Shape shape = withRank(operand->shape(), rank);
    if (isTransposed(operand))
      operand = operand->producer->operands[0];
    else if (!isSameEitherWay(shape))
      operand = rewriter.add(first, {rewriter.add(op::Reshape{shape}, {operand})});
    else if (operand->type.rank() > 0)
      operand = rewriter.add(op::Reshape{permuted(shape, first.order)}, {operand});
  }
  return rewriter.add(last, {rewriter.add(withAxesOf(node.op, last.order), operands)});
}

} // namespace graft
