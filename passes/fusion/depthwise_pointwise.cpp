#include "compiler/node_facts.h"
#include "passes/fusion/kernels.h"
#include "passes/passes.h"

#include <algorithm>

namespace graft {
namespace {

constexpr std::string_view fusion = "depthwise-pointwise";

bool isDense(const Node& node) { return node.is<op::Conv>() && node.as<op::Conv>()->groups == 1; }

/// Each channel depends on a window of one channel alone. A pool does that too.
bool isDepthwise(const Node& node) {
  return node.is<op::WindowReduce>() ||
         (node.is<op::Conv>() && !isDense(node) && node.operands[1]->shape()[1] == 1);
}

bool isPointwise(const Node& node) {
  if (!isDense(node))
    return false;
  const Shape& from = node.operands[0]->shape();
  return hasOneTap(node) &&
         std::equal(from.begin() + 2, from.end(), node.result()->shape().begin() + 2);
}

bool widens(const Node& conv) { return conv.result()->shape()[1] > conv.operands[0]->shape()[1]; }

/// Grows a kernel outwards from one depthwise op, so that the wide tensors on either side of it are
/// never stored whole.
class Chain {
public:
  Chain(const Node& depthwise, Kernels& kernels, const PassOptions& options)
      : depthwise_(depthwise), kernels_(kernels), options_(options) {}

  void grow() {
    if (const Node* next = takeConsumer(); next != nullptr && widens(*next))
      takeConsumer(/*onlyNarrowing=*/true);
    // Last, since a residual added at the end may be the producer's other user.
    takeProducer();
  }

private:
  const Node* takeConsumer(bool onlyNarrowing = false) {
    const Nodes consumers = kernels_.consumersOf(&depthwise_);
    const auto found = std::ranges::find_if(consumers, [&](const Node* node) {
      return isPointwise(*node) && !(onlyNarrowing && widens(*node)) &&
             kernels_.together(node->operands[0]->producer, &depthwise_);
    });
    if (found == consumers.end())
      return nullptr;
    const Node& pointwise = **found;
    // Fused, each band of rows reads all the weights again. That only pays while they stay in the
    // cache, or the tensor between the two would not.
    weightBytes_ += pointwise.operands[1]->type.bytes();
    if (weightBytes_ > std::max(options_.cacheBytes / 2, pointwise.operands[0]->type.bytes())) {
      decline(options_, fusion, pointwise, "its weights would not stay in the cache");
      return nullptr;
    }
    return join(depthwise_, pointwise) ? &pointwise : nullptr;
  }

  void takeProducer() {
    const Node* last = depthwise_.operands[0]->producer;
    if (!last->computes())
      return;
    const Nodes& members = kernels_.membersWith(last);
    const auto reduces = [](const Node* node) { return node->isReduction(); };
    if (std::ranges::count_if(members, reduces) != 1)
      return;
    if (const Node& conv = **std::ranges::find_if(members, reduces); isDense(conv))
      join(conv, depthwise_);
  }

  bool join(const Node& producer, const Node& consumer) {
    if (kernels_.soleConsumerOf(&producer) == nullptr) {
      decline(options_, fusion, consumer, "its operand has a second user");
      return false;
    }
    return kernels_.merge({&producer, &consumer}, fusion);
  }

  const Node& depthwise_;
  Kernels& kernels_;
  const PassOptions& options_;
  int64_t weightBytes_ = 0;
};

} // namespace

void fuseDepthwisePointwise(Kernels& kernels, const PassOptions& options) {
  for (const Node* node : kernels.nodes())
    if (isDepthwise(*node))
      Chain(*node, kernels, options).grow();
    else if (node->is<op::Conv>() && !isDense(*node))
      decline(options, fusion, *node, "it is grouped, but not depthwise");
}

} // namespace graft
