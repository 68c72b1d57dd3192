#include "passes/training/recompute.h"

#include "passes/fusion/kernels.h"

#include <algorithm>

namespace graft {
namespace {

/// In vector instructions.
constexpr int memoryTrip = 48, cacheTrip = 8;

/// The gradient of a maximum finds its place by equality, which needs the very same bits.
bool isSearched(const Value* value) {
  return std::ranges::any_of(readersOf(value), [](const Node* reader) {
    return reader->is(ScalarOp::Equal) || reader->is<op::WindowFind>();
  });
}

} // namespace

bool Recomputation::isCheapExpansion(const Node& node, int64_t cacheBytes) {
  constexpr int64_t mostTerms = 24, leastGrowth = 3, manyCaches = 4;
  if (!node.is<op::Conv>())
    return false;
  const Type &x = node.operands[0]->type, &weights = node.operands[1]->type,
             &y = node.result()->type;
  return weights.elements() == x.shape[1] * y.shape[1] && x.shape[1] <= mostTerms &&
         y.elements() >= leastGrowth * x.elements() && y.bytes() >= manyCaches * cacheBytes;
}

int64_t Recomputation::Cost::instructions() const {
  int64_t count = 0;
  for (const Node* node : nodes)
    count += node->is<op::Scalar>() ? std::max(infoOf(node->as<op::Scalar>()->kind).cost, 1) : 1;
  return count;
}

/// A convolution may sum in another order. A product with several users may be stored in one sweep,
/// and in another be fused with the sum that takes it. So may the curve of a GELU or a SiLU, with
/// the rest of that.
bool Recomputation::mayRoundOtherwise(const Node& node) const {
  const bool adds = node.is(ScalarOp::Add) || node.is(ScalarOp::Sub);
  return node.is<op::Conv>() || node.is(ScalarOp::Erf) || node.is(ScalarOp::Sigmoid) ||
         std::ranges::any_of(node.operands, [&](const Value* operand) {
           return beatsMemory(operand) &&
                  (inexact_.contains(operand) ||
                   (adds && operand->producer->is(ScalarOp::Mul) && operand->users.size() > 1));
         });
}

void Recomputation::consider(const Node& node) {
  if (mayRoundOtherwise(node)) {
    if (isSearched(node.result()))
      return;
    inexact_.insert(node.result());
  }
  // Each sweep computes it once, into the cache, where it is a source like any other.
  if (node.is<op::Conv>()) {
    costs_[node.result()] = {node.result()};
    return;
  }
  Cost cost{nullptr};
  if (!node.isView())
    cost.nodes.push_back(&node);
  for (Value* operand : node.operands) {
    if (!node.isView() && throughViews(operand)->type.elements() < node.result()->type.elements())
      continue;
    const Cost part = beatsMemory(operand) ? costs_.at(operand) : Cost{operand};
    if (cost.source != nullptr && part.source != nullptr && cost.source != part.source)
      return;
    if (part.source != nullptr)
      cost.source = part.source;
    for (const Node* earlier : part.nodes)
      if (std::ranges::count(cost.nodes, earlier) == 0)
        cost.nodes.push_back(earlier);
  }
  if (cost.instructions() <= memoryTrip)
    costs_[node.result()] = std::move(cost);
}

bool Recomputation::beatsCache(const Value* value) const {
  return beatsMemory(value) && !value->producer->is<op::Conv>() &&
         costs_.at(value).instructions() <= cacheTrip;
}

} // namespace graft
