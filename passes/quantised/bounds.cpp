#include "compiler/node_facts.h"
#include "passes/quantised/steps.h"

#include <algorithm>
#include <cmath>

namespace graft::quantised {
namespace {

constexpr Bounds unknown{-HUGE_VAL, HUGE_VAL};

Bounds around(const std::vector<double>& values) {
  if (values.empty() || std::ranges::any_of(values, [](double x) { return std::isnan(x); }))
    return unknown;
  const auto [low, high] = std::ranges::minmax(values);
  return {low, high};
}

Bounds productOf(Bounds a, Bounds b) {
  return around({a.low * b.low, a.low * b.high, a.high * b.low, a.high * b.high});
}

Bounds boundsOf(const Node& node, const std::vector<Bounds>& operands) {
  using enum ScalarOp;
  const Value& result = *node.result();
  if (isByte(result.type.dtype))
    return {INT8_MIN, UINT8_MAX};
  if (node.is<op::Constant>())
    return around(result.constant()->reals());
  if (node.is(Sigmoid) || node.is(Tanh) || node.is(Erf) || node.is<op::Softmax>())
    return {-1, 1};
  if (operands.empty())
    return unknown;
  const Bounds a = operands.front(), b = operands.back();
  if (node.isView() || node.is<op::Cast>() || node.is(Round))
    return {a.low - 1, a.high + 1};
  if (node.is<op::Concat>())
    return {std::ranges::min(operands, {}, &Bounds::low).low,
            std::ranges::max(operands, {}, &Bounds::high).high};
  if (node.is<op::Dequantise>())
    return productOf({-UINT8_MAX, UINT8_MAX}, operands[1]);
  if (node.is(Add))
    return {a.low + b.low, a.high + b.high};
  if (node.is(Sub))
    return {a.low - b.high, a.high - b.low};
  if (node.is(Mul))
    return productOf(a, b);
  if (node.is(Max))
    return {std::max(a.low, b.low), std::max(a.high, b.high)};
  if (node.is(Min))
    return {std::min(a.low, b.low), std::min(a.high, b.high)};
  if (node.is<op::Conv, op::MatMul>())
    return productOf(productOf(a, b), {0, static_cast<double>(fanInOf(node))});
  if (node.is<op::Reduce>() && node.combiner() == op::Combiner::Sum)
    return productOf(a, {0, static_cast<double>(node.operands[0]->type.elements()) /
                                static_cast<double>(result.type.elements())});
  return unknown;
}

} // namespace

std::unordered_map<const Value*, Bounds> boundsOf(const Graph& graph) {
  std::unordered_map<const Value*, Bounds> bounds;
  for (const Node& node : graph.nodes()) {
    std::vector<Bounds> operands;
    operands.reserve(node.operands.size());
    for (const Value* operand : node.operands)
      operands.push_back(bounds.at(operand));
    for (const auto& result : node.results)
      bounds[result.get()] = boundsOf(node, operands);
  }
  return bounds;
}

} // namespace graft::quantised
