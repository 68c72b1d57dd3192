#include "codegen/calibration/sensitivity.h"

#include "compiler/node_facts.h"

#include <algorithm>
#include <cmath>

namespace graft {
namespace {

using quantised::Choice;

/// Above this, speed and size count for nothing.
constexpr double harmfulError = 0.15;
/// Below it, float layers may have this much of the work and of the weights.
constexpr double affordableWork = 0.1, affordableWeights = 0.04;
/// Bounds the trials to some seconds.
constexpr double multiplyAddsOfTrials = 2e11;

struct Cost {
  double work = 0, weights = 0;
};

Cost costOf(const Node& layer) {
  const Type& weights = layer.operands[1]->type;
  // Moving a real in and out takes as long as this many multiply-adds.
  constexpr int64_t move = 32;
  return {static_cast<double>(
              layer.result()->type.elements() * fanInOf(layer) +
              move * std::max(layer.result()->type.elements(), layer.operands[0]->type.elements())),
          layer.operands[1]->constant() != nullptr ? static_cast<double>(weights.elements()) : 0};
}

} // namespace

std::vector<Choice> chooseLayers(Graph graph, const quantised::Observations& observations,
                                 const Comparison& comparison, double error) {
  std::vector<Cost> costs;
  Cost total{.weights = 1}, spent;
  for (const Node* layer : quantised::layersOf(graph)) {
    total.work += costs.emplace_back(costOf(*layer)).work;
    total.weights += costs.back().weights;
  }
  const auto count = static_cast<int64_t>(costs.size());
  quantised::insertLevels(graph, observations, std::vector(count, Choice::WhenRun));
  HostRun run(std::move(graph));
  const auto calls = static_cast<size_t>(
      std::clamp(multiplyAddsOfTrials / total.work / static_cast<double>(count), 1.0, 32.0));
  const auto errorWith = [&](const Ints& inIntegers, size_t howMany) {
    return comparison.measure(run, howMany, {Array::fromIntegers(DType::Bool, {count}, inIntegers)})
        .error;
  };

  // The layers' errors are nearly independent, so their squares add up.
  std::vector<double> squares;
  for (int64_t layer = 0; layer < count; ++layer) {
    Ints alone(count);
    alone[layer] = 1;
    squares.push_back(std::pow(errorWith(alone, calls), 2));
  }
  Ints order = firstAxes(count), inIntegers(count, 1);
  std::ranges::stable_sort(order, std::greater(), [&](int64_t layer) {
    return squares[layer] / (costs[layer].work / total.work + costs[layer].weights / total.weights +
                             0.2 / static_cast<double>(count));
  });
  std::vector choices(count, Choice::Integer);
  for (const int64_t layer : order) {
    const Cost after{spent.work + costs[layer].work, spent.weights + costs[layer].weights};
    const bool isWorthIt = after.work <= affordableWork * total.work &&
                           after.weights <= affordableWeights * total.weights &&
                           squares[layer] > error * error / 32;
    if (error <= (isWorthIt ? harmlessError : harmfulError))
      continue;
    spent = after;
    choices[layer] = Choice::Float;
    inIntegers[layer] = 0;
    error = errorWith(inIntegers, 2 * calls);
  }
  return choices;
}

} // namespace graft
