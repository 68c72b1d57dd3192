#include "passes/fusion/gates.h"
#include "passes/passes.h"

#include <algorithm>
#include <unordered_set>

namespace graft {
namespace {

bool isElementwiseKernel(const Kernels& kernels, const Node* node) {
  return std::ranges::all_of(kernels.membersWith(node), &Node::isElementwise);
}

/// It takes no longer than reading its operands, so a pass over memory is all that it costs.
bool isLightKernel(const Kernels& kernels, const Node* node) {
  return std::ranges::all_of(kernels.membersWith(node), [](const Node* member) {
    return member->isElementwise() || member->is<op::Concat, op::Reduce>();
  });
}

void sortLatestFirst(Nodes& nodes, const Kernels& kernels) {
  std::ranges::stable_sort(nodes, std::greater(),
                           [&](const Node* node) { return kernels.rankOf(node); });
}

/// So that each piece is computed straight into its place. An earlier concat stays apart, or a
/// whole network of them would become one kernel.
void takePieces(Kernels& kernels, const Node* concat) {
  Nodes producers = kernels.producersOf(concat);
  sortLatestFirst(producers, kernels);
  for (const Node* producer : producers)
    if (kernels.soleConsumerOf(producer) != nullptr && !kernels.together(producer, concat) &&
        std::ranges::none_of(kernels.membersWith(producer),
                             [](const Node* member) { return member->is<op::Concat>(); }))
      kernels.merge({producer, concat});
}

/// For a reduction of an input, which is then fetched once for both.
const Node* firstToReadSameInput(const Node& node, const Kernels& kernels) {
  if (!node.is<op::Reduce>() || !node.operands[0]->producer->is<op::Input>())
    return nullptr;
  Nodes readers = readersOf(node.operands[0]);
  std::erase_if(readers, [&](const Node* reader) {
    return !reader->isElementwise() || kernels.together(reader, &node);
  });
  sortLatestFirst(readers, kernels);
  return readers.empty() ? nullptr : readers.back();
}

} // namespace

/// An elementwise op joins the kernel that computed its latest operand.
void fuseEpilogues(Kernels& kernels, const PassOptions& /*options*/) {
  for (const Node* node : kernels.nodes()) {
    // Levels are a quarter the size of what they stand for, so their reader widens them.
    if (!node->isElementwise() ||
        (node->is<op::Cast>() && beforeWidening(node->result()) != node->result()))
      continue;
    Nodes producers;
    for (const Value* operand : node->operands)
      if (operand->producer->computes() && operand->shape() == node->result()->shape())
        producers.push_back(operand->producer);
    sortLatestFirst(producers, kernels);
    bool joined = false;
    for (const Node* producer : producers)
      if (!joined ||
          (isElementwiseKernel(kernels, producer) && kernels.soleConsumerOf(producer) != nullptr))
        joined |= kernels.merge({producer, node});
  }
}

/// Light kernels that no pattern took join their producer or, failing that, their only consumer.
void fuseLeftovers(Kernels& kernels, const PassOptions& /*options*/) {
  // Gates are the gating fusion's to take, or to leave.
  std::unordered_set<const Node*> reserved;
  for (const PooledGate& gate : findPooledGates(kernels)) {
    reserved.insert(gate.multiply);
    reserved.insert(gate.pools.begin(), gate.pools.end());
    reserved.insert(gate.network.begin(), gate.network.end());
  }
  const auto isReserved = [&](const Node* node) { return reserved.contains(node); };

  for (const Node* node : kernels.nodes()) {
    if (node->is<op::Concat>() && !isReserved(node))
      takePieces(kernels, node);
    if (!isLightKernel(kernels, node) || std::ranges::any_of(kernels.membersWith(node), isReserved))
      continue;
    if (const Node* sibling = firstToReadSameInput(*node, kernels);
        sibling && kernels.merge({sibling, node}))
      continue;
    Nodes producers = kernels.producersOf(node);
    sortLatestFirst(producers, kernels);
    const Node* consumer = kernels.soleConsumerOf(node);
    if (!producers.empty() &&
        (node->is<op::Reduce>() || kernels.soleConsumerOf(producers[0]) != nullptr))
      kernels.merge({producers[0], node});
    else if (consumer != nullptr)
      kernels.merge({node, consumer});
  }
}

} // namespace graft
