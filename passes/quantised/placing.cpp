#include "passes/passes.h"
#include "passes/quantised/steps.h"

#include <algorithm>
#include <array>

namespace graft::quantised {
namespace {

constexpr double signBit = 0x80;

bool hasOneScale(const Node& node) {
  return numberOf(node.operands[1]).value_or(0) > 0 && numberOf(node.operands[2]) &&
         node.operands[1]->type.rank() == 0;
}

/// quantise(x) -> flip(quantise(x)), and dequantise(q) -> dequantise(flip(q)), to leave `Wanted`
template <DType Wanted>
Value* changeSign(const Node& node, Rewriter& rewriter) {
  if (!node.is<op::Quantise, op::Dequantise>() || node.operands[2]->type.dtype == Wanted ||
      throughViews(node.operands[0])->constant() != nullptr)
    return nullptr;
  Values operands = node.operands;
  operands[2] = flipSign(rewriter, operands[2]);
  if (node.is<op::Quantise>())
    return flipSign(rewriter, rewriter.add(node.op, operands));
  operands[0] = flipSign(rewriter, operands[0]);
  return rewriter.add(node.op, operands);
}

/// quantise(dequantise(q)) -> q, with the same scale and zero point
Value* dropRoundTrip(const Node& node, Rewriter& /*rewriter*/) {
  if (!node.is<op::Quantise>() || !hasOneScale(node))
    return nullptr;
  const Node& before = *node.operands[0]->producer;
  const bool same = before.is<op::Dequantise>() && hasOneScale(before) &&
                    *before.operands[1]->constant() == *node.operands[1]->constant() &&
                    *before.operands[2]->constant() == *node.operands[2]->constant();
  return same ? before.operands[0] : nullptr;
}

/// A maximum, with an element in every window.
bool picksAnElement(const Node& node) {
  const auto* pool = node.as<op::WindowReduce>();
  if (pool == nullptr || pool->combiner != op::Combiner::Max)
    return false;
  return std::ranges::all_of(firstAxes(pool->kernel.size()), [&](int64_t axis) {
    return pool->window.dilation(axis) == 1 &&
           std::max(pool->window.padBefore(axis), pool->window.padAfter(axis)) < pool->kernel[axis];
  });
}

/// view(dequantise(q)) -> dequantise(view(q)), and the same for a max pool
Value* dequantiseLate(const Node& node, Rewriter& rewriter) {
  if (!node.isView() && !picksAnElement(node))
    return nullptr;
  const Node& before = *node.operands[0]->producer;
  if (!before.is<op::Dequantise>() || (!hasOneScale(before) && !node.is<op::Transpose>()))
    return nullptr;
  Values operands = before.operands;
  for (Value*& operand : std::span(operands).first(hasOneScale(before) ? 1 : 3)) {
    Shape shape = operand->shape();
    shape.insert(shape.begin(), before.result()->shape().size() - shape.size(), 1);
    operand = Term(rewriter, operand).reshape(shape).then(node.op);
  }
  return rewriter.add(before.op, operands);
}

/// quantise(concat(a, b)) -> concat(quantise(a), quantise(b)), and the same for a view of
/// everything
Value* quantiseEarly(const Node& node, Rewriter& rewriter) {
  if (!node.is<op::Quantise>() || !hasOneScale(node) || node.operands[0]->users.size() > 1)
    return nullptr;
  const Node& before = *node.operands[0]->producer;
  if (!before.is<op::Concat, op::Reshape, op::Transpose>())
    return nullptr;
  Values pieces = before.operands;
  for (Value*& piece : pieces)
    piece = rewriter.add(node.op, {piece, node.operands[1], node.operands[2]});
  return rewriter.add(before.op, pieces, before);
}

} // namespace

Value* flipSign(Rewriter& rewriter, Value* levels) {
  const Node& last = *levels->producer;
  const DType other = isSignedInteger(levels->type.dtype) ? DType::U8 : DType::I8;
  const auto signOf = [](DType dtype) { return isSignedInteger(dtype) ? -signBit : signBit; };
  if (last.is(ScalarOp::Xor) && numberOf(last.operands[1]) == signOf(levels->type.dtype) &&
      last.operands[0]->producer->is<op::BitCast>())
    if (Value* source = last.operands[0]->producer->operands[0];
        source->type.matches({other, levels->shape()}))
      return source;
  const Term bits = Term(rewriter, levels).then(op::BitCast{other});
  return bits.then(ScalarOp::Xor, {bits.number(signOf(other))});
}

void placeLevels(Graph& graph, bool isSigned) {
  const std::array<Rule, 5> rules = {evaluateConstants,
                                     isSigned ? changeSign<DType::I8> : changeSign<DType::U8>,
                                     dropRoundTrip, dequantiseLate, quantiseEarly};
  rewrite(graph, rules);
  mergeCommonNodes(graph);
}

} // namespace graft::quantised
