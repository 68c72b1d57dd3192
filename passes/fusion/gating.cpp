#include "passes/fusion/gates.h"
#include "passes/passes.h"

#include <algorithm>

namespace graft {
namespace {

constexpr std::string_view fusion = "gating";

bool contains(const Nodes& nodes, const Node* node) {
  return std::ranges::find(nodes, node) != nodes.end();
}

/// Whether `value` is `origin`, or `origin` already multiplied by other gates.
bool isGated(const Value* value, const Value* origin) {
  constexpr int mostGates = 4;
  for (int gates = 0;
       gates < mostGates && beforeWidening(value) != origin && value->producer->is(ScalarOp::Mul);
       ++gates)
    value = std::ranges::max(value->producer->operands, {},
                             [](const Value* operand) { return operand->type.elements(); });
  return beforeWidening(value) == origin;
}

/// Follows a gate back to pools of `gated`. False if it depends on anything else but parameters.
bool traceGate(Value* value, const Value* gated, PooledGate& gate) {
  constexpr size_t largestNetwork = 80;
  const Node* node = throughViews(value)->producer;
  if (node->is<op::Constant, op::Read>() || contains(gate.pools, node) ||
      contains(gate.network, node))
    return true;
  if (node->is<op::Reduce>() && isGated(gated, beforeWidening(node->operands[0]))) {
    gate.pools.push_back(node);
    return true;
  }
  if (!node->computes() || node == beforeWidening(gated)->producer ||
      gate.network.size() == largestNetwork)
    return false;
  gate.network.push_back(node);
  return std::ranges::all_of(node->operands,
                             [&](Value* operand) { return traceGate(operand, gated, gate); });
}

/// Whether anything but the gate reads its pools or its network.
bool leaks(const PooledGate& gate, const Kernels& kernels, const PassOptions& options) {
  Nodes inside = gate.network;
  inside.insert(inside.end(), gate.pools.begin(), gate.pools.end());
  for (const Node* node : inside)
    for (const Node* consumer : kernels.consumersOf(node))
      if (!contains(inside, consumer) && !kernels.together(consumer, gate.multiply)) {
        decline(options, fusion, *gate.multiply, node->describe() + " has a second user");
        return true;
      }
  return false;
}

void fusePooledGate(const PooledGate& gate, Kernels& kernels) {
  if (!gate.network.empty())
    kernels.merge(gate.network, fusion);
  for (const Node* pool : gate.pools)
    if (const Node* producer = beforeWidening(pool->operands[0])->producer; producer->computes())
      kernels.merge({producer, pool->operands[0]->producer, pool}, fusion);
  const Node* consumer = kernels.soleConsumerOf(gate.multiply);
  if (consumer != nullptr && consumer->isReduction())
    kernels.merge({gate.multiply, consumer}, fusion);
}

/// For `f(conv(a)) * a`, the convolution.
const Node* localGateOf(const Node& multiply, const Kernels& kernels) {
  for (size_t side : {0, 1}) {
    const Node* gate = multiply.operands[side]->producer;
    if (!gate->isElementwise() || multiply.operands[0] == multiply.operands[1])
      continue;
    for (const Node* member : kernels.membersWith(gate))
      if (member->is<op::Conv>() && member->operands[0] == multiply.operands[1 - side])
        return member;
  }
  return nullptr;
}

/// `x + σ(conv a)·a + σ(conv b)·b` reads `a` and `b` once, and stores neither gate nor product.
void fuseLocalGates(Kernels& kernels, const PassOptions& options) {
  Nodes gated;
  for (const Node* node : kernels.nodes()) {
    const Node* conv = node->is(ScalarOp::Mul) ? localGateOf(*node, kernels) : nullptr;
    if (conv == nullptr)
      continue;
    const auto shared = [](const Value* operand) {
      return operand->producer->isElementwise() && operand->users.size() > 1;
    };
    const auto isGate = [&](const Value* operand) { return operand != conv->operands[0]; };
    if (shared(*std::ranges::find_if(node->operands, isGate)))
      decline(options, fusion, *node, "its gate has a second user");
    else if (kernels.merge({conv, node}, fusion))
      gated.push_back(node);
  }
  for (const Node* node : gated)
    if (const Node* next = kernels.soleConsumerOf(node);
        next != nullptr && next->isElementwise() &&
        std::ranges::any_of(gated,
                            [&](const Node* other) { return kernels.together(other, next); }))
      kernels.merge({node, next}, fusion);
}

} // namespace

std::vector<PooledGate> findPooledGates(const Kernels& kernels) {
  std::vector<PooledGate> gates;
  for (const Node* node : kernels.nodes()) {
    if (!node->is(ScalarOp::Mul))
      continue;
    const auto [factor, gated] = std::ranges::minmax(
        node->operands, {}, [](const Value* operand) { return operand->type.elements(); });
    if (factor->type.elements() == gated->type.elements())
      continue;
    // Coordinate attention's two gates share their pools and most of their network.
    const bool continues = !gates.empty() && kernels.together(gates.back().multiply, node);
    PooledGate gate = continues ? gates.back() : PooledGate{node};
    if (!traceGate(factor, gated, gate) || gate.pools.empty())
      continue;
    if (continues)
      gates.pop_back();
    gates.push_back(gate);
  }
  for (PooledGate& gate : gates)
    std::erase_if(gate.network, [&](const Node* node) {
      return std::ranges::any_of(gate.pools,
                                 [&](const Node* pool) { return kernels.together(pool, node); });
    });
  return gates;
}

void fuseGating(Kernels& kernels, const PassOptions& options) {
  std::vector<PooledGate> gates = findPooledGates(kernels);
  // All are checked first: one gate's pool may join the kernel of the last one's multiply.
  std::erase_if(gates, [&](const PooledGate& gate) { return leaks(gate, kernels, options); });
  for (const PooledGate& gate : gates)
    fusePooledGate(gate, kernels);
  fuseLocalGates(kernels, options);
}

} // namespace graft
