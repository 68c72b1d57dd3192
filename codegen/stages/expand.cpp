#include "codegen/stages/expand.h"

#include "compiler/rewrite.h"

#include <array>

namespace graft {
namespace {

Value* laidOut(Value* value, Layout layout) {
  value->type.layout = std::move(layout);
  return value;
}

/// softmax(x) -> e * (1 / sum(e)), where e = exp(x - max(x)), in at least single precision
Value* expandSoftmax(const Node& node, Rewriter& rewriter) {
  const auto* softmax = node.as<op::Softmax>();
  if (softmax == nullptr)
    return nullptr;
  using enum ScalarOp;
  const Type& type = node.result()->type;
  const bool narrow = byteWidth(type.dtype) < byteWidth(DType::F32);
  const auto whole = [&](Op op, Values operands) {
    return laidOut(rewriter.add(std::move(op), std::move(operands)), type.layout);
  };
  const auto perRow = [&](Op op, Values operands) {
    return laidOut(rewriter.add(std::move(op), std::move(operands)), {type.layout.order});
  };
  Value* x = narrow ? whole(op::Cast{DType::F32}, node.operands) : node.operands[0];
  Value* largest = perRow(op::Reduce{op::Combiner::Max, {softmax->axis}}, {x});
  Value* powers = whole(op::Scalar{Exp}, {whole(op::Scalar{Sub}, {x, largest})});
  Value* sum = perRow(op::Reduce{op::Combiner::Sum, {softmax->axis}}, {powers});
  Value* scale = perRow(op::Scalar{Div}, {rewriter.scalar(x->type.dtype, 1), sum});
  Value* result = whole(op::Scalar{Mul}, {powers, scale});
  return narrow ? whole(op::Cast{type.dtype}, {result}) : result;
}

/// (e * (1 / sum(e))) @ v -> (e @ v) * (1 / sum(e)), which saves a pass over the weights
Value* normaliseLast(const Node& node, Rewriter& rewriter) {
  if (!node.is<op::MatMul>() || node.operands[0]->users.size() != 1)
    return nullptr;
  const Node& scaled = *node.operands[0]->producer;
  if (!scaled.is(ScalarOp::Mul) || !scaled.operands[0]->producer->is(ScalarOp::Exp) ||
      scaled.operands[0]->shape() != scaled.result()->shape() ||
      !scaled.operands[1]->producer->is(ScalarOp::Div) || scaled.operands[1]->shape().empty() ||
      scaled.operands[1]->shape().back() != 1)
    return nullptr;
  const Layout& layout = node.result()->type.layout;
  Value* product = laidOut(rewriter.add(node.op, {scaled.operands[0], node.operands[1]}), layout);
  return laidOut(rewriter.apply(ScalarOp::Mul, {product, scaled.operands[1]}), layout);
}

} // namespace

void expandComposites(Graph& region) {
  rewrite(region, std::array<Rule, 2>{expandSoftmax, normaliseLast});
}

} // namespace graft
