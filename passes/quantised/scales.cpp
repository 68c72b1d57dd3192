#include "passes/passes.h"
#include "passes/quantised/steps.h"

#include <algorithm>
#include <array>
#include <cmath>

// Between two integer layers, every multiplication by a constant can usually join the one that
// follows the sums. Scales first sink to the end of their chain, and then rise to where they cost
// nothing. That changes roundings by far less than a level.

namespace graft::quantised {
namespace {

using enum ScalarOp;

/// Products of a few such numbers stay far from the limits of single precision.
bool isScale(const Value* value) {
  return value->constant() != nullptr && value->type.dtype == DType::F32 &&
         std::ranges::all_of(value->constant()->reals(),
                             [](double x) { return x > 1e-18 && x < 1e18; });
}

/// Matches `x * scale`.
bool isScaled(const Value* value) {
  const Node& node = *value->producer;
  return node.is(Mul) && node.operands[0]->shape() == value->shape() && isScale(node.operands[1]);
}

bool isScaledByNumber(const Value* value) {
  return isScaled(value) && value->producer->operands[1]->type.rank() == 0;
}

/// quantise(x, s) -> quantise(x * (1 / s), 1);  dequantise(q, s) -> dequantise(q, 1) * s
Value* exposeScale(const Node& node, Rewriter& rewriter) {
  if (!node.is<op::Quantise, op::Dequantise>() || !isScale(node.operands[1]) ||
      numberOf(node.operands[1]).value_or(1) == 1)
    return nullptr;
  const Term x(rewriter, node.operands[0]), scale = Term(rewriter, node.operands[1]).reshape({}),
                                            zero = Term(rewriter, node.operands[2]).reshape({});
  if (node.is<op::Quantise>())
    return (x * (1 / scale)).then(node.op, {scale.number(1), zero});
  return x.then(node.op, {scale.number(1), zero}) * scale;
}

/// (x * a) * y -> (x * y) * a;  sum(x * a) -> sum(x) * a;  view(x * a) -> view(x) * a
Value* sinkScale(const Node& node, Rewriter& rewriter) {
  const bool multiplies = node.is(Mul) && node.operands[1]->constant() == nullptr;
  const bool sums = node.is<op::Reduce, op::WindowReduce>() && node.combiner() == op::Combiner::Sum;
  if (!multiplies && !sums && !node.is<op::Reshape, op::Transpose, op::Slice>())
    return nullptr;
  Values operands = node.operands;
  const auto scaled = std::ranges::find_if(operands, isScaledByNumber);
  if (scaled == operands.end())
    return nullptr;
  const Node& product = *(*scaled)->producer;
  *scaled = product.operands[0];
  return rewriter.apply(Mul, {rewriter.add(node.op, operands), product.operands[1]});
}

/// (x * a) * b -> x * (a * b)
Value* joinScales(const Node& node, Rewriter& rewriter) {
  if (!isScaled(node.result()) || !isScaledByNumber(node.operands[0]))
    return nullptr;
  const Values& inner = node.operands[0]->producer->operands;
  return Term(rewriter, inner[0]) * (Term(rewriter, inner[1]) * Term(rewriter, node.operands[1]));
}

/// `value * scale`, without one more operation on the whole of it.
class Absorption {
public:
  Absorption(Rewriter& rewriter, Value* scale) : rewriter_(rewriter), scale_(rewriter, scale) {}

  bool isFree(const Value* value, int depth = 0) const {
    constexpr int deepest = 8;
    if (value->constant() != nullptr)
      return true;
    const Node& node = *value->producer;
    if (value->users.size() > 1 || depth == deepest || node.operands.size() != 2)
      return false;
    const auto operandIsFree = [&](size_t i) { return isFree(node.operands[i], depth + 1); };
    if (node.is(Max) || node.is(Min))
      return operandIsFree(0) && operandIsFree(1);
    // A sum takes one product for nothing, as a multiply-add.
    if (node.is(Add))
      return operandIsFree(0) || operandIsFree(1);
    return node.is(Mul) && factorToScale(node, depth).has_value();
  }

  Term apply(Value* value, int depth = 0) const {
    if (value->constant() != nullptr || !isFree(value, depth))
      return numberOf(value) == 0 ? Term(rewriter_, value) : Term(rewriter_, value) * scale_;
    const Node& node = *value->producer;
    Values operands = node.operands;
    for (size_t i = 0; i < operands.size(); ++i)
      if (!node.is(Mul) || i == factorToScale(node, depth))
        operands[i] = apply(operands[i], depth + 1);
    return {rewriter_, rewriter_.add(node.op, operands, node)};
  }

private:
  std::optional<size_t> factorToScale(const Node& product, int depth) const {
    for (size_t i : {1, 0}) {
      const Value* factor = product.operands[i];
      const bool isSmall = factor->constant() != nullptr ||
                           elementCount(broadcastShapes(factor->shape(), scale_.shape())) <
                               product.result()->type.elements();
      // A scale for each channel would turn each number on its way into a list.
      if (isSmall || (scale_.rank() == 0 && isFree(factor, depth + 1)))
        return i;
    }
    return std::nullopt;
  }

  Rewriter& rewriter_;
  Term scale_;
};

Value* raiseScale(const Node& node, Rewriter& rewriter) {
  if (!isScaled(node.result()))
    return nullptr;
  const Absorption absorption(rewriter, node.operands[1]);
  return absorption.isFree(node.operands[0]) ? absorption.apply(node.operands[0])
                                             : static_cast<Value*>(nullptr);
}

/// quantise(max(x, c)) -> quantise(x), where it saturates at c or sooner; likewise for min
Value* dropClamp(const Node& node, Rewriter& rewriter) {
  if (!node.is<op::Quantise>() || numberOf(node.operands[1]) != 1 || !numberOf(node.operands[2]))
    return nullptr;
  const Node& clamp = *node.operands[0]->producer;
  if ((!clamp.is(Max) && !clamp.is(Min)) || clamp.operands[1]->constant() == nullptr ||
      clamp.operands[0]->shape() != node.result()->shape())
    return nullptr;
  const std::pair<int64_t, int64_t> levels = levelsOf(node.result()->type.dtype);
  const auto isBeyond = [&](double bound) {
    const double level = std::nearbyint(bound) + *numberOf(node.operands[2]);
    return clamp.is(Max) ? level <= static_cast<double>(levels.first)
                         : level >= static_cast<double>(levels.second);
  };
  if (!std::ranges::all_of(clamp.operands[1]->constant()->reals(), isBeyond))
    return nullptr;
  return rewriter.add(node.op, {clamp.operands[0], node.operands[1], node.operands[2]});
}

} // namespace

void foldScales(Graph& graph) {
  rewrite(graph, std::to_array<Rule>({evaluateConstants, exposeScale, joinScales, sinkScale}));
  mergeCommonNodes(graph);
  rewrite(graph, std::to_array<Rule>({evaluateConstants, raiseScale, dropClamp}));
}

} // namespace graft::quantised
