#include "frontend/sample_tracking.h"

#include "compiler/constants.h"
#include "compiler/node_facts.h"
#include "frontend/layer_names.h"
#include "runtime/error.h"

#include <algorithm>

namespace graft {
namespace {

/// Element i of `axis` belongs to sample `i / step % batch`.
struct Samples {
  int64_t axis, step;
  bool operator==(const Samples&) const = default;
};

class SampleTracker {
public:
  explicit SampleTracker(int64_t batch) : batch_(batch) {}

  void run(const Graph& graph, const Ints& sampleBytes) {
    auto bytes = sampleBytes.begin();
    for (const Node& node : graph.nodes()) {
      if (node.is<op::Input>()) {
        if (*bytes++ != 0)
          samples_[node.result()] = leading(node.result());
      } else if (node.is<op::Output>()) {
        if (!fits(node.operands[0], leading(node.operands[0])))
          fail("{} does not hold one sample after another", node.describe());
      } else if (const Value* first = firstWithSamples(node)) {
        const std::optional<Samples> samples = follow(node, first);
        if (!samples)
          fail("{} could mix the samples, or treat them differently", node.describe());
        samples_[node.result()] = *samples;
      }
    }
  }

private:
  Samples leading(const Value* value) const { return {0, value->shape()[0] / batch_}; }

  const Value* firstWithSamples(const Node& node) const {
    const auto found = std::ranges::find_if(
        node.operands, [&](const Value* operand) { return samples_.contains(operand); });
    return found == node.operands.end() ? nullptr : *found;
  }

  /// Whether a value has the samples just there, or else is the same for each of them.
  bool fits(const Value* value, Samples samples) {
    if (samples_.contains(value))
      return samples_.at(value) == samples;
    if (samples.axis < 0 || value->shape()[samples.axis] == 1)
      return true;
    if (value->producer->is<op::Broadcast>())
      return fitsFromRight(value->producer->operands[0], samples, value->type.rank());
    const Array* array = constants_.evaluate(value);
    if (array == nullptr || array->size() == 0)
      return array != nullptr;
    const int64_t inner = samples.step * rowMajorStrides(value->shape())[samples.axis];
    const Shape split{array->size() / inner / batch_, batch_, inner};
    return array->strided(split, {batch_ * inner, 0, 1}) == array->reshaped(split);
  }

  /// The same, for an operand that broadcasts to `rank` axes.
  bool fitsFromRight(const Value* value, Samples samples, int64_t rank) {
    return fits(value, {samples.axis - rank + value->type.rank(), samples.step});
  }

  std::optional<Samples> follow(const Node& node, const Value* first) {
    Samples samples = samples_.at(first);
    if (node.is<op::Reshape>())
      return afterReshape(samples, first->shape(), node.result()->shape());
    if (const auto* transpose = node.as<op::Transpose>())
      return Samples{std::ranges::find(transpose->order, samples.axis) - transpose->order.begin(),
                     samples.step};
    samples.axis += node.result()->type.rank() - first->type.rank();
    return keepsApart(node, samples) ? std::optional(samples) : std::nullopt;
  }

  std::optional<Samples> afterReshape(Samples samples, const Shape& from, const Shape& to) const {
    const int64_t inner = samples.step * rowMajorStrides(from)[samples.axis];
    const Ints strides = rowMajorStrides(to);
    for (int64_t axis = 0; inner > 0 && axis < std::ssize(to); ++axis)
      if (strides[axis] > 0 && inner % strides[axis] == 0 &&
          to[axis] % (inner / strides[axis] * batch_) == 0)
        return Samples{axis, inner / strides[axis]};
    return std::nullopt;
  }

  /// For an op that would have the samples of its result at `samples`.
  bool keepsApart(const Node& node, Samples samples) {
    const Values& operands = node.operands;
    const int64_t rank = node.result()->type.rank();
    const auto isShared = [&](const Value* value) { return !samples_.contains(value); };
    const auto operandFits = [&](const Value* value) {
      return fitsFromRight(value, samples, rank);
    };
    const auto allFit = [&] { return std::ranges::all_of(operands, operandFits); };
    if (actsOnElements(node) || node.is<op::Broadcast>())
      return allFit();
    if (node.is<op::Conv, op::ConvInputGradient, op::WindowReduce, op::BatchNorm>())
      return samples.axis == 0 && std::ranges::all_of(std::span(operands).subspan(1), isShared);
    if (node.is<op::WindowFind>())
      return samples.axis == 0 && operandFits(operands[0]) && operandFits(operands[1]) &&
             isShared(operands[2]);
    if (node.is<op::MatMul>())
      return samples.axis < rank - 2 ? allFit() : isShared(operands[samples.axis == rank - 2]);
    if (const auto* gather = node.as<op::Gather>();
        gather != nullptr && gather->axis == samples.axis)
      return isShared(operands[0]);
    if (const auto* reduce = node.as<op::Reduce>())
      return std::ranges::count(reduce->axes, samples.axis) == 0;
    if (const auto* slice = node.as<op::Slice>())
      return slice->axis != samples.axis ||
             (slice->step == 1 && node.result()->shape() == operands[0]->shape());
    return axisOf(node).value_or(samples.axis) != samples.axis && allFit();
  }

  int64_t batch_;
  std::unordered_map<const Value*, Samples> samples_;
  Constants constants_;
};

using Numbers = std::map<std::vector<std::byte>, const Node*>;

/// The single numbers that meet a value which depends on an input, each with a node where it does.
Numbers numbersOf(const Graph& graph) {
  const std::set<const Value*> activations = activationsOf(graph);
  Constants constants;
  Numbers numbers;
  for (const Node& node : graph.nodes()) {
    if (!node.results.empty() && !activations.contains(node.result()))
      continue;
    for (const Value* operand : node.operands) {
      while (operand->producer->isView() && operand->type.elements() > 1)
        operand = operand->producer->operands[0];
      if (const Array* number =
              operand->type.elements() == 1 ? constants.evaluate(operand) : nullptr)
        numbers.emplace(std::vector(number->bytes().begin(), number->bytes().end()), &node);
    }
  }
  return numbers;
}

} // namespace

void checkSamplesStayApart(const Graph& graph, int64_t batch, const Ints& sampleBytes) {
  SampleTracker(batch).run(graph, sampleBytes);
}

void checkSameNumbers(const Graph& graph, const Graph& other) {
  const Numbers known = numbersOf(other);
  for (const auto& [number, node] : numbersOf(graph))
    if (!known.contains(number))
      fail("{} computes with a number that depends on the batch's size", node->describe());
}

} // namespace graft
