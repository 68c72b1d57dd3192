#include "models/feature_maps.h"

#include "compiler/node_facts.h"
#include "frontend/layer_names.h"
#include "runtime/error.h"

#include <algorithm>

namespace graft {
namespace {

/// Whatever follows only finishes the value, as a norm or an activation does.
bool isUnfinished(const Value* value) {
  return std::ranges::all_of(value->users, [](const Node* user) {
    return user->isElementwise() || user->is<op::BatchNorm, op::Dropout>();
  });
}

/// A pointwise convolution that widens the map for a depthwise one.
bool isExpansion(const Block& block) {
  const Shape& weights = block.product->operands[1]->shape();
  return !block.merges && hasOneTap(*block.product) && weights[0] > weights[1] &&
         std::ranges::all_of(block.output->users, [](const Node* user) {
           return user->is<op::Conv>() && user->as<op::Conv>()->groups > 1;
         });
}

} // namespace

Shape gridOf(const Value* map) { return {map->shape().begin() + 2, map->shape().end()}; }

std::vector<Block> blocksOf(const Graph& graph) {
  const std::set<const Value*> activations = activationsOf(graph);
  std::vector<Block> blocks;
  Block block;
  std::set<Shape> grids; // Tells a map from one whose channels are last.
  size_t pendingUses = 0;
  for (const Node& node : graph.nodes()) {
    const auto branches = std::ranges::count_if(
        node.operands, [&](const Value* operand) { return activations.contains(operand); });
    pendingUses -= branches;
    if (node.results.empty() || !activations.contains(node.result()))
      continue;
    const Value* value = node.result();
    const bool isOnlyPath = pendingUses == 0;
    pendingUses += value->users.size();
    if (isProduct(node))
      block.product = &node;
    block.attends |= node.is<op::Softmax>();
    block.merges |= branches > 1 && (node.is(ScalarOp::Add) || node.is<op::Concat>());
    if (node.is<op::Conv, op::WindowReduce>())
      grids.insert(gridOf(value));
    if (isOnlyPath && value->type.rank() == 4 && grids.contains(gridOf(value)) &&
        elementCount(gridOf(value)) > 1 && !isUnfinished(value)) {
      block.output = value;
      blocks.push_back(std::exchange(block, {}));
    }
  }
  // Attention after the last map means that the maps only embed patches for a transformer.
  return block.attends ? std::vector<Block>{} : blocks;
}

std::vector<const Value*> stageEndsOf(const Graph& graph) {
  std::vector<const Value*> ends;
  for (const Block& block : blocksOf(graph)) {
    const bool continues = !ends.empty() && gridOf(ends.back()) == gridOf(block.output);
    // Without a product it may still finish the stage, as a shuffle of channels does.
    if (block.product == nullptr ? !continues : isExpansion(block))
      continue;
    if (continues)
      ends.pop_back();
    ends.push_back(block.output);
  }
  return ends;
}

const Value* namedMap(const Module& module, const std::string& layer) {
  const Value* value = lastValueOf(module, layer);
  if (value->type.rank() != 4)
    fail("'{}' gives {}; name a layer that gives a map [batch, channels, height, width]", layer,
         toString(value->shape()));
  return value;
}

} // namespace graft
