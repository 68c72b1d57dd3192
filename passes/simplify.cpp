#include "compiler/rewrite.h"
#include "passes/passes.h"
#include "passes/sink_transposes.h"
#include "passes/term.h"

#include <algorithm>
#include <array>

namespace graft {
namespace {

/// dropout(x), copy(x), and a view, cast, concat or reduction that changes nothing -> x
Value* dropIdentity(const Node& node, Rewriter& /*rewriter*/) {
  if (node.operands.size() != 1 || !node.operands[0]->type.matches(node.result()->type))
    return nullptr;
  const auto* transpose = node.as<op::Transpose>();
  const auto* slice = node.as<op::Slice>();
  const bool identity = node.is<op::Dropout, op::StopGradient, op::Cast, op::Reshape, op::Broadcast,
                                op::Concat, op::Reduce>() ||
                        node.is(ScalarOp::Copy) || (slice != nullptr && slice->step > 0) ||
                        (transpose != nullptr && std::ranges::is_sorted(transpose->order));
  return identity ? node.operands[0] : nullptr;
}

/// reshape(reshape(x)) -> reshape(x)
Value* joinReshapes(const Node& node, Rewriter& rewriter) {
  if (!node.is<op::Reshape>() || !node.operands[0]->producer->is<op::Reshape>())
    return nullptr;
  return rewriter.add(node.op, node.operands[0]->producer->operands);
}

/// transpose(transpose(x)) -> transpose(x)
Value* joinTransposes(const Node& node, Rewriter& rewriter) {
  const auto* outer = node.as<op::Transpose>();
  const auto* inner = outer != nullptr ? node.operands[0]->producer->as<op::Transpose>() : nullptr;
  if (inner == nullptr)
    return nullptr;
  return rewriter.add(op::Transpose{permuted(inner->order, outer->order)},
                      node.operands[0]->producer->operands);
}

/// slice(concat(a, b)), within a -> slice(a)
Value* sliceOnePiece(const Node& node, Rewriter& rewriter) {
  const auto* slice = node.as<op::Slice>();
  const auto* concat = slice != nullptr ? node.operands[0]->producer->as<op::Concat>() : nullptr;
  if (concat == nullptr || concat->axis != slice->axis)
    return nullptr;
  op::Slice inner = *slice;
  for (Value* piece : node.operands[0]->producer->operands) {
    const auto [low, high] =
        std::minmax({inner.start, inner.start + (inner.count - 1) * inner.step});
    if (low >= 0 && high < piece->shape()[inner.axis])
      return rewriter.add(inner, {piece});
    inner.start -= piece->shape()[inner.axis];
  }
  return nullptr;
}

/// An empty result is a constant, and so is a reduction of nothing. Concat forgets empty pieces.
Value* dropEmpty(const Node& node, Rewriter& rewriter) {
  const Type& type = node.result()->type;
  const auto isEmpty = [](const Value* value) { return value->type.elements() == 0; };
  if (node.operands.empty())
    return nullptr;
  if (isEmpty(node.result()))
    return rewriter.constant(Array(type.dtype, type.shape, {}));
  if (std::ranges::none_of(node.operands, isEmpty))
    return nullptr;
  if (node.is<op::Concat>()) {
    Values pieces = node.operands;
    std::erase_if(pieces, isEmpty);
    return rewriter.add(node.op, pieces);
  }
  if (node.is<op::Scatter>())
    return node.operands[0];
  Value* identity = rewriter.constant(op::identityOf(node.combiner(), type.dtype));
  return rewriter.add(op::Broadcast{type.shape}, {identity});
}

/// f(broadcast(a), b) -> f(a, b), where f would broadcast a in the same way
Value* broadcastImplicitly(const Node& node, Rewriter& rewriter) {
  if (!node.is<op::Scalar>())
    return nullptr;
  for (size_t i = 0; i < node.operands.size(); ++i) {
    if (!node.operands[i]->producer->is<op::Broadcast>())
      continue;
    Values operands = node.operands;
    operands[i] = operands[i]->producer->operands[0];
    Shape shape;
    for (const Value* operand : operands)
      shape = broadcastShapes(shape, operand->shape());
    if (shape == node.result()->shape())
      return rewriter.add(node.op, operands);
  }
  return nullptr;
}

/// conv(concat(zeros, x, zeros)) -> conv(x) with more padding; likewise for a pool and its identity
Value* padInWindow(const Node& node, Rewriter& rewriter) {
  const auto* concat = node.is<op::Conv, op::WindowReduce>()
                           ? node.operands[0]->producer->as<op::Concat>()
                           : nullptr;
  if (concat == nullptr || concat->axis < 2)
    return nullptr;
  const Array identity = op::identityOf(node.combiner(), node.result()->type.dtype);
  Values pieces = node.operands[0]->producer->operands;
  const auto takeIfPadding = [&](Values::iterator piece) -> int64_t {
    const Array* fill = throughViews(*piece)->constant();
    if (pieces.size() == 1 || fill == nullptr || *fill != identity.broadcastTo(fill->shape()))
      return 0;
    const int64_t size = (*piece)->shape()[concat->axis];
    pieces.erase(piece);
    return size;
  };
  const int64_t before = takeIfPadding(pieces.begin()), after = takeIfPadding(pieces.end() - 1);
  if (before + after == 0)
    return nullptr;
  Op op = node.op;
  op::Window& window =
      node.is<op::Conv>() ? std::get<op::Conv>(op).window : std::get<op::WindowReduce>(op).window;
  const int64_t axes = node.result()->type.rank() - 2;
  window.pads.resize(2 * axes);
  window.pads[concat->axis - 2] += before;
  window.pads[concat->axis - 2 + axes] += after;
  Values operands = node.operands;
  operands[0] = rewriter.add(*concat, pieces);
  return rewriter.add(op, operands);
}

/// moments(x, weights) -> sums. Deviations are squared about the mean of a few rows, while those
/// are in the cache, and the rows' means are joined afterwards. So x is read once, and nothing
/// cancels.
Value* expandMoments(const Node& node, Rewriter& rewriter) {
  if (!node.is<op::Moments>())
    return nullptr;
  constexpr int64_t fewestInGroup = 24;
  const Term x(rewriter, node.operands[0]), weights(rewriter, node.operands[1]);
  Ints inner, outer = firstAxes(x.rank());
  outer.erase(outer.begin() + 1);
  int64_t inGroup = 1;
  for (; outer.size() > 1 && inGroup < fewestInGroup; outer.pop_back()) {
    inner.insert(inner.begin(), outer.back());
    inGroup *= x.shape()[outer.back()];
  }
  const auto squared = [](Term value) { return value * value; };
  const auto size = static_cast<double>(inGroup);
  const auto plane = static_cast<double>(rowMajorStrides(x.shape())[1]);
  const Term means = x.sum(inner) * (1 / size);
  const Term spreads = squared(x - means).sum(inner);
  const Term share = (weights / (weights.sum({0}) * plane)).along(0, x.rank());
  const Term mean = (means * share).sum(outer) * size;
  const Term variance = ((squared(means - mean) * size + spreads) * share).sum(outer);
  const Shape row{1, x.shape()[1]};
  return mean.reshape(row).then(op::Concat{0}, {variance.reshape(row)});
}

constexpr std::array<Rule, 9> rules = {expandMoments, padInWindow,         dropEmpty,
                                       dropIdentity,  joinReshapes,        joinTransposes,
                                       sliceOnePiece, broadcastImplicitly, sinkTranspose};

} // namespace

void mergeCommonNodes(Graph& graph) {
  constexpr int64_t largestMergedConstant = 64;
  mergeTwins(graph, [](const Node& node) {
    return !node.is<op::Input, op::Dropout>() &&
           (!node.is<op::Constant>() || node.result()->type.elements() <= largestMergedConstant);
  });
}

void simplify(Graph& graph) {
  graph = inlineRegions(graph);
  rewrite(graph, rules);
  mergeCommonNodes(graph);
}

} // namespace graft
