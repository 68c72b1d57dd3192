#include "passes/fusion/kernels.h"
#include "passes/passes.h"

#include <algorithm>

namespace graft {
namespace {

constexpr std::string_view fusion = "attention";
/// Scales, masks, biases, casts and quantisation on either side of the softmax.
constexpr size_t longestChain = 16;

/// Follows scores back to the matmul that made them, adding the nodes on the way to `path`.
bool traceScores(Value* scores, Nodes& path, size_t opsLeft = longestChain) {
  const Node* node = throughViews(scores)->producer;
  if (node->result()->type.elements() != scores->type.elements())
    return false;
  const auto leadsThere = [&](Value* operand) {
    return operand->type.elements() == scores->type.elements() &&
           traceScores(operand, path, opsLeft - 1);
  };
  const bool found = node->is<op::MatMul>() || (node->isElementwise() && opsLeft > 0 &&
                                                std::ranges::any_of(node->operands, leadsThere));
  if (found)
    path.push_back(node);
  return found;
}

/// Follows the weights on to the matmul that applies them, from either side.
bool traceWeights(const Node* node, Nodes& path, size_t opsLeft = longestChain) {
  path.push_back(node);
  if (node->is<op::MatMul>())
    return true;
  const auto leadsThere = [&](const Node* reader) {
    return (reader->is<op::MatMul>() || (reader->isElementwise() && opsLeft > 0)) &&
           traceWeights(reader, path, opsLeft - 1);
  };
  if (std::ranges::any_of(readersOf(node->result()), leadsThere))
    return true;
  path.pop_back();
  return false;
}

/// The start of an integer matmul's correction for the other operand's zero point.
bool sumsLevels(const Node& node) {
  return node.is<op::Cast>() && isByte(node.operands[0]->type.dtype) &&
         node.result()->users.size() == 1 && node.result()->users[0]->is<op::Reduce>();
}

/// `softmax(Q Kᵀ) V` over tokens, and `V softmax(Qᵀ K)` over channels.
void fuseAround(const Node& softmax, Kernels& kernels, const PassOptions& options) {
  Nodes path;
  if (!traceScores(softmax.operands[0], path) || !traceWeights(&softmax, path))
    return;
  if (softmax.as<op::Softmax>()->axis != softmax.result()->type.rank() - 1)
    return decline(options, fusion, softmax, "it is not over the last axis");
  const auto onPath = [&](const Node* node) { return std::ranges::find(path, node) != path.end(); };
  Nodes members = path;
  for (const Node* node : std::span(path).first(path.size() - 1))
    for (const Node* reader : readersOf(node->result()))
      if (sumsLevels(*reader))
        members.insert(members.end(), {reader, reader->result()->users[0]});
      else if (!onPath(reader))
        return decline(options, fusion, softmax, node->describe() + " has a second user");
  if (!kernels.merge(members, fusion))
    decline(options, fusion, softmax, "another kernel must run in the middle of it");
}

} // namespace

void fuseAttention(Kernels& kernels, const PassOptions& options) {
  for (const Node* node : kernels.nodes())
    if (node->is<op::Softmax>())
      fuseAround(*node, kernels, options);
}

} // namespace graft
