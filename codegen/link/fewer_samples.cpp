#include "codegen/link/fewer_samples.h"

#include <algorithm>
#include <unordered_set>

namespace graft {
namespace {

/// Values that consist of copies of a part, one after another along axis 0.
using Repeating = std::unordered_set<const Value*>;

/// Whether the operands' first axes meet only each other, or axes that are broadcast.
bool broadcastsBySample(const Node& node, std::span<Value* const> operands,
                        const Repeating& repeating) {
  return std::ranges::all_of(operands, [&](const Value* operand) {
    const bool hasFirstAxis = operand->type.rank() == node.result()->type.rank();
    return repeating.contains(operand) ? hasFirstAxis : !hasFirstAxis || operand->shape()[0] == 1;
  });
}

/// Whether the result repeats, given that some operand does.
bool keepsSamplesApart(const Node& node, const Repeating& repeating, int64_t copies) {
  const auto repeats = [&](const Value* value) { return repeating.contains(value); };
  const std::span operands = node.operands;
  if (node.is<op::MatMul>() && node.result()->type.rank() == 2)
    return !repeats(operands[1]);
  if (node.isElementwise() || node.is<op::Dropout, op::StopGradient, op::Broadcast, op::MatMul>())
    return broadcastsBySample(node, operands, repeating);
  if (node.is<op::Conv, op::BatchNorm, op::WindowReduce>())
    return std::ranges::none_of(operands.subspan(1), repeats);
  if (const auto* reshape = node.as<op::Reshape>())
    return !reshape->shape.empty() && reshape->shape[0] % copies == 0;
  if (const auto* transpose = node.as<op::Transpose>())
    return transpose->order[0] == 0;
  if (const auto* slice = node.as<op::Slice>())
    return slice->axis != 0;
  if (const auto* softmax = node.as<op::Softmax>())
    return softmax->axis != 0;
  if (const auto* reduce = node.as<op::Reduce>())
    return std::ranges::count(reduce->axes, 0) == 0;
  if (const auto* concat = node.as<op::Concat>())
    return concat->axis != 0 && std::ranges::all_of(operands, repeats);
  return node.is<op::Output>();
}

Op onOneCopy(Op op, int64_t copies) {
  if (auto* input = std::get_if<op::Input>(&op))
    input->type.shape[0] /= copies;
  else if (auto* reshape = std::get_if<op::Reshape>(&op))
    reshape->shape[0] /= copies;
  else if (auto* broadcast = std::get_if<op::Broadcast>(&op))
    broadcast->shape[0] /= copies;
  return op;
}

Value* inFull(Graph& graph, Value* part, const Shape& shape, int64_t copies) {
  const int64_t elements = part->type.elements();
  Value* row = graph.add(op::Reshape{{1, elements}}, {part});
  return graph.add(op::Reshape{shape}, {graph.add(op::Broadcast{{copies, elements}}, {row})});
}

int64_t batchOf(const Node& input) {
  return input.result()->shape().empty() ? 1 : input.result()->shape()[0];
}

} // namespace

std::optional<Graph> withFewerSamples(const Graph& graph) {
  const int64_t batch = graph.inputs().empty() ? 1 : batchOf(*graph.inputs().front());
  // With more than one sample, a kernel that reads the wrong one shows.
  const int64_t copies = batch / (batch % 2 == 0 ? 2 : batch % 3 == 0 ? 3 : 1);
  if (copies <= 1)
    return std::nullopt;

  Graph fewer;
  ValueMap map;
  Repeating repeating;
  const auto repeats = [&](const Value* value) { return repeating.contains(value); };
  for (const Node& node : graph.nodes()) {
    if (node.is<op::Gradient>() && repeats(node.operands[1]))
      return std::nullopt;
    const bool staysSmall = node.is<op::Input>() ? batchOf(node) == batch
                                                 : std::ranges::any_of(node.operands, repeats) &&
                                                       keepsSamplesApart(node, repeating, copies);
    // Copies of some samples have the same statistics as those.
    const bool ignoresCopies =
        node.is<op::Moments>() && std::ranges::all_of(node.operands, repeats);
    Values operands;
    for (const Value* operand : node.operands)
      operands.push_back(repeats(operand) && !staysSmall && !ignoresCopies
                             ? inFull(fewer, map.at(operand), operand->shape(), copies)
                             : map.at(operand));
    const Node* added =
        fewer.addNode(staysSmall ? onOneCopy(node.op, copies) : node.op, operands, node.source);
    for (size_t index = 0; index < node.results.size(); ++index)
      map[node.result(index)] = added->result(index);
    if (staysSmall && !node.results.empty())
      repeating.insert(node.result());
  }
  return fewer;
}

} // namespace graft
