#include "passes/quantised/inserting.h"

#include "passes/quantised/ranges.h"
#include "passes/term.h"

#include <algorithm>
#include <array>

namespace graft::quantised {
namespace {

bool isLayer(const Node& node) {
  if (!node.is<op::Conv, op::MatMul>() || node.result()->type.dtype != DType::F32 ||
      throughViews(node.operands[0])->constant() != nullptr)
    return false;
  const Array* weights = node.operands[1]->constant();
  if (weights == nullptr)
    return node.is<op::MatMul>() && throughViews(node.operands[1])->constant() == nullptr;
  const Shape& shape = weights->shape();
  return isFinite(*weights) &&
         (node.is<op::Conv>() || weights->size() == shape.back() * shape.end()[-2]);
}

Term roundTrip(Term x, Value* scale, Value* zero) {
  return x.then(op::Quantise{}, {scale, zero}).then(op::Dequantise{}, {scale, zero});
}

Term roundTrip(Rewriter& rewriter, Term x, const Levels& levels, DType dtype) {
  return roundTrip(x, x.number(std::ranges::max(levels.steps)),
                   rewriter.scalar(dtype, static_cast<double>(levels.zero)));
}

/// Of each activation and channel axis so far, so that layers which share one round it once.
using Rounded = std::map<std::pair<const Value*, size_t>, Value*>;

/// Each input channel is stretched over all the levels, and its weights shrink to make up for that.
Term withRoundedWeights(const Node& layer, const Observed& observed, Rounded& rounded,
                        Rewriter& rewriter) {
  const Levels levels = unsignedLevels(observed);
  const double widest = std::ranges::max(levels.steps);
  std::vector<double> shares, stretches;
  for (const double step : levels.steps)
    shares.push_back(1 / stretches.emplace_back(static_cast<float>(widest / step)));
  const Term x(rewriter, layer.operands[0]);
  Shape list(x.rank() - channelAxisOf(layer).value(), 1);
  list[0] = std::ssize(shares);
  Value*& input = rounded[{x, list.size()}];
  if (input == nullptr)
    input = roundTrip(
        rewriter,
        x * Term(rewriter, rewriter.constant(Array::fromReals(DType::F32, list, stretches))),
        levels, DType::U8);

  const auto [reals, scales, bias] = roundWeights(layer, shares, observed.mean);
  const Term weights = roundTrip({rewriter, rewriter.constant(reals)}, rewriter.constant(scales),
                                 rewriter.constant(Array::filled(DType::I8, scales.shape(), 0)));
  return Term(rewriter, input).then(layer.op, {weights}) + Term(rewriter, rewriter.constant(bias));
}

Term inIntegers(const Node& layer, const std::vector<Observed>& observed, Rounded& rounded,
                Rewriter& rewriter) {
  if (observed.size() == 1)
    return withRoundedWeights(layer, observed[0], rounded, rewriter);
  const Term a =
      roundTrip(rewriter, {rewriter, layer.operands[0]}, unsignedLevels(observed[0]), DType::U8);
  return a.then(layer.op, {roundTrip(rewriter, {rewriter, layer.operands[1]},
                                     symmetricLevels(observed[1]), DType::I8)});
}

/// (layer + a) + b -> layer + (a + b)
Value* joinBiases(const Node& node, Rewriter& rewriter) {
  const auto addsConstant = [](const Node& sum) {
    return sum.is(ScalarOp::Add) && sum.operands[1]->constant() != nullptr;
  };
  if (!addsConstant(node))
    return nullptr;
  const Node& inner = *node.operands[0]->producer;
  if (!addsConstant(inner) || inner.result()->users.size() > 1 ||
      !inner.operands[0]->producer->is<op::Conv, op::MatMul>())
    return nullptr;
  const Arrays biases{*inner.operands[1]->constant(), *node.operands[1]->constant()};
  const Type type = inferTypes(node.op, {biases[0].type(), biases[1].type()})[0];
  return rewriter.add(
      node.op,
      {inner.operands[0], rewriter.constant(node.as<op::Scalar>()->evaluate(biases, type))}, inner);
}

} // namespace

std::vector<Node*> layersOf(Graph& graph) {
  std::vector<Node*> layers;
  for (Node& node : graph.nodes())
    if (isLayer(node))
      layers.push_back(&node);
  return layers;
}

Values activationsOf(const Node& layer) {
  return layer.operands[1]->constant() != nullptr ? Values{layer.operands[0]} : layer.operands;
}

std::optional<int64_t> channelAxisOf(const Node& layer) {
  if (layer.operands[1]->constant() == nullptr)
    return std::nullopt;
  return layer.is<op::Conv>() ? 1 : layer.operands[0]->type.rank() - 1;
}

void insertLevels(Graph& graph, const Observations& observations,
                  const std::vector<Choice>& choices) {
  Value* switches = nullptr;
  if (std::ranges::count(choices, Choice::WhenRun) > 0) {
    const Node* last = graph.inputs().back();
    const auto after =
        std::next(std::ranges::find(graph.nodes(), last, [](Node& node) { return &node; }));
    switches = graph
                   .addNode(op::Input{"layers in integers", {DType::Bool, {std::ssize(choices)}}},
                            {}, {}, after)
                   ->result();
  }
  const std::vector<Node*> layers = layersOf(graph);
  size_t number = 0;
  Rounded rounded;
  for (auto position = graph.nodes().begin(); number < layers.size(); ++position) {
    if (&*position != layers[number])
      continue;
    if (choices[number] != Choice::Float) {
      Rewriter rewriter(graph, position);
      Term result = inIntegers(*position, observations[number], rounded, rewriter);
      if (choices[number] == Choice::WhenRun)
        result =
            select(Term(rewriter, switches).then(op::Slice{0, static_cast<int64_t>(number), 1}),
                   result, {rewriter, rewriter.add(position->op, position->operands)});
      Graph::replaceUses(position->result(), result);
    }
    ++number;
  }
  rewrite(graph, std::to_array<Rule>({joinBiases}));
}

} // namespace graft::quantised
