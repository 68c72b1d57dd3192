#include "passes/fusion/kernels.h"
#include "passes/passes.h"

#include <algorithm>

namespace graft {
namespace {

bool isLayer(const Node* node) {
  return node->is<op::WindowReduce>() || (node->is<op::Conv, op::MatMul>() &&
                                          throughViews(node->operands[1])->constant() != nullptr);
}

/// Longer chains gain nothing, and would blur a profile.
bool areFewAndLight(const Nodes& first, const Nodes& second, int64_t cacheBytes) {
  constexpr int mostLayers = 4;
  int layers = 0;
  int64_t weightBytes = 0;
  for (const Nodes* members : {&first, &second})
    for (const Node* member : *members) {
      layers += isLayer(member) ? 1 : 0;
      if (member->is<op::Conv, op::MatMul>())
        weightBytes += member->operands[1]->type.bytes();
    }
  return layers <= mostLayers && 2 * weightBytes <= cacheBytes;
}

/// Its last reduction is a layer, and not a statistic that all of the tensor must wait for.
bool endsWithLayer(const Nodes& members) {
  const auto last = std::ranges::find_if(members.rbegin(), members.rend(), &Node::isReduction);
  return last != members.rend() && isLayer(*last);
}

} // namespace

/// Neighbouring layers of any kind advance together, where the tensor between them would leave the
/// cache and their weights would not.
void fuseAroundLargeTensors(Kernels& kernels, const PassOptions& options) {
  for (const Node* layer : kernels.nodes()) {
    if (!isLayer(layer))
      continue;
    const Value* between = layer->operands[0];
    const Node* producer = between->producer;
    if (producer->computes() && between->type.bytes() >= options.cacheBytes &&
        !kernels.together(producer, layer) && kernels.soleConsumerOf(producer) != nullptr &&
        endsWithLayer(kernels.membersWith(producer)) &&
        areFewAndLight(kernels.membersWith(producer), kernels.membersWith(layer),
                       options.cacheBytes))
      kernels.merge({producer, layer}, "depthwise-pointwise");
  }
}

} // namespace graft
