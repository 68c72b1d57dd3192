#include "passes/passes.h"
#include "passes/quantised/steps.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <unordered_set>

namespace graft {
namespace {

using enum ScalarOp;
using quantised::numberOf;

Term asReal(Rewriter& rewriter, Value* value) {
  return Term(rewriter, value).then(op::Cast{DType::F32});
}

Term stepsOf(const Node& quantise, Rewriter& rewriter) {
  const Term x(rewriter, quantise.operands[0]);
  return numberOf(quantise.operands[1]) == 1 ? x : x / Term(rewriter, quantise.operands[1]);
}

/// dequantise(quantise(x)) -> clamp(round(x / s)) * s, where nothing needs the levels themselves
Value* stayReal(const Node& node, Rewriter& rewriter) {
  if (!node.is<op::Dequantise>())
    return nullptr;
  const Value* levels = node.operands[0];
  const Node& quantise = *levels->producer;
  if (!quantise.is<op::Quantise>() || quantise.operands[2] != node.operands[2] ||
      levels->users.size() > 1)
    return nullptr;
  const auto [lowest, highest] = levelsOf(levels->type.dtype);
  const Term zero = asReal(rewriter, node.operands[2]);
  return stepsOf(quantise, rewriter)
             .then(Round)
             .then(Max, {static_cast<double>(lowest) - zero})
             .then(Min, {static_cast<double>(highest) - zero}) *
         Term(rewriter, node.operands[1]);
}

/// sum(dequantise(q)) -> (sum(q) - count * zero) * scale, in integers
Value* poolLevels(const Node& node, Rewriter& rewriter) {
  if (!node.is<op::Reduce>() || node.combiner() != op::Combiner::Sum ||
      node.result()->type.elements() == 0)
    return nullptr;
  const Node& dequantise = *node.operands[0]->producer;
  const int64_t count = node.operands[0]->type.elements() / node.result()->type.elements();
  if (!dequantise.is<op::Dequantise>() || dequantise.operands[1]->type.rank() > 0 ||
      count > INT32_MAX / UINT8_MAX)
    return nullptr;
  const auto wide = [&](size_t i) {
    return Term(rewriter, dequantise.operands[i]).then(op::Cast{DType::I32});
  };
  return asReal(rewriter, wide(0).then(node.op) - wide(2) * static_cast<double>(count)) *
         Term(rewriter, dequantise.operands[1]);
}

Value* expandByDefinition(const Node& node, Rewriter& rewriter) {
  if (!node.is<op::Quantise, op::Dequantise>())
    return nullptr;
  const Term zero = asReal(rewriter, node.operands[2]);
  if (node.is<op::Quantise>())
    return (stepsOf(node, rewriter).then(Round) + zero).then(op::Cast{node.result()->type.dtype});
  return (asReal(rewriter, node.operands[0]) - zero) * Term(rewriter, node.operands[1]);
}

/// quantise(x, 1, z) -> round_to(x), after a minimum if x could be too large for that
void roundQuickly(Graph& graph) {
  constexpr double largest = 0x1p30;
  const auto bounds = quantised::boundsOf(graph);
  for (auto position = graph.nodes().begin(); position != graph.nodes().end(); ++position) {
    const Node& node = *position;
    if (!node.is<op::Quantise>() || numberOf(node.operands[1]) != 1 || !numberOf(node.operands[2]))
      continue;
    Rewriter rewriter(graph, position);
    Term x(rewriter, node.operands[0]);
    if (!(bounds.at(x).high < largest))
      x = x.then(Min, {x.number(largest)});
    const auto zero = static_cast<int64_t>(*numberOf(node.operands[2]));
    Graph::replaceUses(node.result(), x.then(op::RoundTo{node.result()->type.dtype, zero}));
  }
}

/// The outputs that an input reaches, if a `quantise` stands on the way to any.
std::unordered_set<const Node*> outputsBehindLevels(const Node& input) {
  std::unordered_set<const Node*> seen{&input}, outputs;
  bool isQuantised = false;
  for (std::vector pending{&input}; !pending.empty();) {
    const Node* node = pending.back();
    pending.pop_back();
    isQuantised |= node->is<op::Quantise>();
    if (node->is<op::Output>() && isFloat(node->operands[0]->type.dtype))
      outputs.insert(node);
    for (const auto& result : node->results)
      for (const Node* user : result->users)
        if (seen.insert(user).second)
          pending.push_back(user);
  }
  return isQuantised ? outputs : decltype(outputs){};
}

/// No level stands for a NaN, so one in a sample's input is carried round the layers to its
/// outputs.
void carryNans(Graph& graph) {
  for (const Node* input : graph.inputs()) {
    if (!isFloat(input->result()->type.dtype))
      continue;
    const std::unordered_set<const Node*> outputs = outputsBehindLevels(*input);
    for (auto position = graph.nodes().begin(); position != graph.nodes().end(); ++position) {
      if (!outputs.contains(&*position))
        continue;
      Rewriter rewriter(graph, position);
      const Term x(rewriter, input->result()), y(rewriter, position->operands[0]);
      const bool bySample = x.rank() > 1 && y.rank() > 0 && x.shape()[0] == y.shape()[0];
      Ints axes = firstAxes(x.rank());
      axes.erase(axes.begin(), axes.begin() + (bySample ? 1 : 0));
      const Term total = bySample ? x.sum(axes).along(0, y.rank()) : x.sum(axes).reshape({});
      Graph::setOperand(*position, 0, select(equal(total, total), y, y.number(NAN)));
    }
  }
}

} // namespace

void lowerQuantised(Graph& graph, const PassOptions& options) {
  if (quantised::hasIntegerLayers(graph)) {
    carryNans(graph);
    quantised::placeLevels(graph, options.signedLevels);
    quantised::multiplyInIntegers(graph, options.signedLevels);
    quantised::foldScales(graph);
    mergeCommonNodes(graph);
    rewrite(graph, std::to_array<Rule>({poolLevels}));
    rewrite(graph, std::to_array<Rule>({evaluateConstants, stayReal}));
    roundQuickly(graph);
  } else if (graph.nodesOf<op::Quantise>().empty() && graph.nodesOf<op::Dequantise>().empty()) {
    return;
  }
  rewrite(graph, std::to_array<Rule>({stayReal}));
  rewrite(graph, std::to_array<Rule>({expandByDefinition}));
  fold(graph);
}

} // namespace graft
