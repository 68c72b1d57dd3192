#include "codegen/calibration/observe.h"

#include "codegen/calibration/host_run.h"
#include "runtime/error.h"

#include <algorithm>
#include <cmath>

namespace graft {
namespace {

using op::Combiner;
using quantised::Observed;

/// Adds outputs for the least, the greatest and the sum of each channel.
Observed watch(Graph& graph, Value* activation, std::optional<int64_t> channelAxis, size_t calls) {
  const Shape& shape = activation->shape();
  Ints axes = firstAxes(shape.size());
  std::erase(axes, channelAxis);
  for (const Combiner combiner : {Combiner::Min, Combiner::Max, Combiner::Sum})
    graph.addNode(op::Output{fmt::format("statistic {}", graph.nodes().size())},
                  {graph.add(op::Reduce{combiner, axes}, {activation})});
  const int64_t channels = channelAxis ? shape[*channelAxis] : 1;
  // Neighbouring positions of one sample are much alike.
  const auto rows = static_cast<double>(channelAxis == 0 ? 1 : shape[0]);
  const double positions =
      static_cast<double>(activation->type.elements()) / static_cast<double>(channels) / rows;
  const std::vector<double> zeros(channels);
  return {zeros, zeros, zeros, static_cast<double>(calls) * rows * std::sqrt(positions)};
}

} // namespace

quantised::Observations observeLayers(Graph graph, const std::vector<Arrays>& calls) {
  const std::vector<Node*> layers = quantised::layersOf(graph);
  const size_t ownOutputs = graph.outputs().size();
  quantised::Observations observations;
  for (const Node* layer : layers) {
    std::vector<Observed>& observed = observations.emplace_back();
    for (Value* activation : quantised::activationsOf(*layer))
      observed.push_back(watch(graph, activation, quantised::channelAxisOf(*layer), calls.size()));
  }

  HostRun run(graph);
  for (const Arrays& inputs : calls) {
    const Arrays outputs = run(inputs);
    auto next = outputs.begin() + static_cast<std::ptrdiff_t>(ownOutputs);
    for (size_t number = 0; number < layers.size(); ++number)
      for (Observed& observed : observations[number]) {
        if (!std::all_of(next, next + 3, isFinite))
          fail("on the calibration data, what reaches {} is not finite",
               layers[number]->describe());
        const std::vector<double> low = next[0].reals(), high = next[1].reals(),
                                  sum = next[2].reals();
        const auto terms = static_cast<double>(layers[number]->operands[0]->type.elements()) *
                           static_cast<double>(calls.size()) / static_cast<double>(sum.size());
        for (size_t c = 0; c < sum.size(); ++c) {
          observed.low[c] = std::min(observed.low[c], low[c]);
          observed.high[c] = std::max(observed.high[c], high[c]);
          observed.mean[c] += sum[c] / terms;
        }
        next += 3;
      }
  }
  return observations;
}

} // namespace graft
