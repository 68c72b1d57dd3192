#include "compiler/interpreter.h"
#include "compiler/limits.h"
#include "compiler/rewrite.h"
#include "passes/constants.h"
#include "passes/merge_branches.h"
#include "passes/passes.h"
#include "passes/term.h"

#include <algorithm>
#include <array>
#include <cmath>

namespace graft {
namespace {

template <typename Predicate>
bool isConstantWhere(const Value* value, Predicate predicate) {
  return value->constant() != nullptr && std::ranges::all_of(value->constant()->reals(), predicate);
}

/// Whether a floor, cast or comparison a few ops on could turn a last-place error into a whole
/// step.
bool roundedSoon(const Value* value, int opsLeft = 4) {
  return std::ranges::any_of(value->users, [&](const Node* user) {
    if (!user->isElementwise() && !user->isView())
      return false;
    return user->is(ScalarOp::Floor) || !isFloat(user->result()->type.dtype) ||
           (opsLeft > 1 && roundedSoon(user->result(), opsLeft - 1));
  });
}

bool isBiasedLayer(const Value* value) {
  return value->users.size() == 1 && appliesConstant(*value->producer, ScalarOp::Add) &&
         isFoldableLayer(value->producer->operands[0]);
}

/// batch_norm(x) -> x * s + (bias - mean * s), where s = scale / sqrt(variance + epsilon)
Value* expandBatchNorm(const Node& node, Rewriter& rewriter) {
  const auto* norm = node.as<op::BatchNorm>();
  if (norm == nullptr)
    return nullptr;
  const auto perChannel = [&](size_t i) {
    return Term(rewriter, node.operands[i]).along(1, node.result()->type.rank());
  };
  const Term scale = perChannel(1) / (perChannel(4) + norm->epsilon).then(ScalarOp::Sqrt);
  const Term shift = perChannel(2) - perChannel(3) * scale;
  return Term(rewriter, node.operands[0]) * scale + shift;
}

/// c + x -> x + c, and the same for the other ops that commute
Value* putConstantLast(const Node& node, Rewriter& rewriter) {
  using enum ScalarOp;
  if (!(node.is(Add) || node.is(Mul) || node.is(Max) || node.is(Min)) ||
      node.operands[0]->constant() == nullptr || node.operands[1]->constant() != nullptr)
    return nullptr;
  return rewriter.add(node.op, {node.operands[1], node.operands[0]});
}

/// x + 0 -> x;  x * 1 -> x
Value* dropNeutral(const Node& node, Rewriter& /*rewriter*/) {
  for (auto [kind, neutral] : {std::pair(ScalarOp::Add, 0.0), std::pair(ScalarOp::Mul, 1.0)})
    if (appliesConstant(node, kind) &&
        isConstantWhere(node.operands[1], [wanted = neutral](double x) { return x == wanted; }))
      return node.operands[0];
  return nullptr;
}

/// x - c -> x + -c
Value* subtractByAdding(const Node& node, Rewriter& rewriter) {
  if (!appliesConstant(node, ScalarOp::Sub))
    return nullptr;
  return rewriter.apply(ScalarOp::Add,
                        {node.operands[0], rewriter.apply(ScalarOp::Neg, {node.operands[1]})});
}

/// x / c -> x * (1 / c), for a divisor far from the type's limits
Value* divideByMultiplying(const Node& node, Rewriter& rewriter) {
  const auto moderate = [](double c) { return std::abs(c) > 1e-30 && std::abs(c) < 1e30; };
  if (!appliesConstant(node, ScalarOp::Div) || !isConstantWhere(node.operands[1], moderate) ||
      roundedSoon(node.result()))
    return nullptr;
  Value* one = rewriter.scalar(node.result()->type.dtype, 1);
  return rewriter.apply(ScalarOp::Mul,
                        {node.operands[0], rewriter.apply(ScalarOp::Div, {one, node.operands[1]})});
}

/// pow(x, 1) -> x;  pow(x, 2) -> x * x;  pow(x, 3) -> x * x * x
Value* expandSmallPower(const Node& node, Rewriter& rewriter) {
  if (!appliesConstant(node, ScalarOp::Pow) || node.operands[1]->type.elements() != 1)
    return nullptr;
  const double power = node.operands[1]->constant()->reals()[0];
  Value* x = node.operands[0];
  if (power != 2 && power != 3)
    return power == 1 ? x : nullptr;
  Value* square = rewriter.apply(ScalarOp::Mul, {x, x});
  return power == 2 ? square : rewriter.apply(ScalarOp::Mul, {square, x});
}

/// (layer + b) * s -> layer * s + b * s
Value* scaleBeforeBias(const Node& node, Rewriter& rewriter) {
  if (!appliesConstant(node, ScalarOp::Mul) || !isBiasedLayer(node.operands[0]))
    return nullptr;
  const Node& biased = *node.operands[0]->producer;
  Value* bias = rewriter.apply(ScalarOp::Mul, {biased.operands[1], node.operands[1]});
  Value* scaled = rewriter.apply(ScalarOp::Mul, {biased.operands[0], node.operands[1]});
  return rewriter.add(biased.op, {scaled, bias}, biased);
}

/// (layer + a) + b -> layer + (a + b)
Value* joinBiases(const Node& node, Rewriter& rewriter) {
  if (!appliesConstant(node, ScalarOp::Add) || !isBiasedLayer(node.operands[0]))
    return nullptr;
  const Node& biased = *node.operands[0]->producer;
  Value* bias = rewriter.apply(ScalarOp::Add, {biased.operands[1], node.operands[1]});
  return rewriter.apply(ScalarOp::Add, {biased.operands[0], bias});
}

/// layer(x, w) * s -> layer(x, w * s), where s varies only by output channel
Value* scaleWeights(const Node& node, Rewriter& rewriter) {
  if (!appliesConstant(node, ScalarOp::Mul) || !isFoldableLayer(node.operands[0]))
    return nullptr;
  const Node& layer = *node.operands[0]->producer;
  const bool convolves = layer.is<op::Conv>();
  const int64_t rank = node.result()->type.rank();
  if (!variesOnlyAlong(node.operands[1], convolves ? 1 : rank - 1, rank))
    return nullptr;
  Shape perChannel(convolves ? rank : 1, 1);
  perChannel[0] = node.operands[1]->type.elements();
  Value* weights =
      rewriter.apply(ScalarOp::Mul, {layer.operands[1],
                                     rewriter.add(op::Reshape{perChannel}, {node.operands[1]})});
  return rewriter.add(layer.op, {layer.operands[0], weights}, layer);
}

/// matmul(a * s, b) -> matmul(a, b) * s, for a number s on either side. Attention's queries and
/// keys are then read where they lie.
Value* scaleProduct(const Node& node, Rewriter& rewriter) {
  if (!node.is<op::MatMul>())
    return nullptr;
  for (size_t side : {0, 1}) {
    const Node& scaled = *node.operands[side]->producer;
    const auto moderate = [](double c) { return std::abs(c) > 1e-4 && std::abs(c) < 1e4; };
    if (scaled.result()->users.size() != 1 || !appliesConstant(scaled, ScalarOp::Mul) ||
        scaled.operands[1]->type.elements() != 1 ||
        !isConstantWhere(scaled.operands[1], moderate) || !scaled.operands[0]->producer->isView())
      continue;
    Values operands = node.operands;
    operands[side] = scaled.operands[0];
    return Term(rewriter, rewriter.add(node.op, operands)) *
           scaled.operands[1]->constant()->reals()[0];
  }
  return nullptr;
}

/// (matmul * s) * t -> matmul * (s * t)
Value* joinScales(const Node& node, Rewriter& rewriter) {
  if (!appliesConstant(node, ScalarOp::Mul) || node.operands[0]->users.size() != 1)
    return nullptr;
  const Node& first = *node.operands[0]->producer;
  if (!appliesConstant(first, ScalarOp::Mul) || !first.operands[0]->producer->is<op::MatMul>() ||
      first.operands[1]->type.elements() != 1)
    return nullptr;
  Value* scale = rewriter.apply(ScalarOp::Mul, {node.operands[1], first.operands[1]});
  return rewriter.apply(ScalarOp::Mul, {first.operands[0], scale});
}

bool isViewOfConstant(const Value* value, int64_t mostElements) {
  while (value->producer->isView() && value->type.elements() <= mostElements)
    value = value->producer->operands[0];
  return value->constant() != nullptr;
}

/// Of a node whose operands are constants, or views of them.
Array valueOf(const Node& node) {
  Arrays operands;
  for (const Value* operand : node.operands)
    operands.push_back(operand->constant() != nullptr ? *operand->constant()
                                                      : valueOf(*operand->producer));
  return evaluate(node, operands)[0];
}

constexpr std::array<Rule, 13> rules = {
    evaluateConstants,   expandBatchNorm,  putConstantLast, dropNeutral, subtractByAdding,
    divideByMultiplying, expandSmallPower, scaleBeforeBias, joinBiases,  scaleWeights,
    mergeBranches,       scaleProduct,     joinScales};

} // namespace

Value* evaluateConstants(const Node& node, Rewriter& rewriter) {
  if (node.is<op::Dequantise>())
    return nullptr;
  // Building a table, as for a position bias, costs far more than reading it. A view or an
  // elementwise op costs no more.
  constexpr int64_t alwaysAffordable = 1024, affordableTable = 1 << 18;
  const bool buildsTable =
      node.computes() && !node.isElementwise() && node.result()->type.elements() <= affordableTable;
  int64_t elements = buildsTable ? affordableTable : alwaysAffordable,
          largest = maxComputedElements;
  for (const Value* operand : node.operands) {
    if (!(buildsTable ? isViewOfConstant(operand, affordableTable)
                      : operand->constant() != nullptr))
      return nullptr;
    elements += operand->type.elements();
    largest = std::max(largest, operand->type.elements());
  }
  if (node.operands.empty() || node.result()->type.elements() > std::min(elements, largest))
    return nullptr;
  return rewriter.constant(valueOf(node));
}

void fold(Graph& graph) {
  rewrite(graph, rules);
  mergeCommonNodes(graph);
}

} // namespace graft
