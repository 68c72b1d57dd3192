#include "codegen/calibration/quantise.h"

#include "codegen/calibration/observe.h"
#include "codegen/calibration/sensitivity.h"
#include "compiler/batch_sizes.h"
#include "compiler/trial.h"
#include "passes/pipeline.h"
#include "runtime/error.h"

#include <algorithm>

namespace graft {
namespace {

using quantised::Choice;

bool haveSameWeights(const Node* a, const Node* b) {
  const Array *first = a->operands[1]->constant(), *second = b->operands[1]->constant();
  return first != nullptr && second != nullptr ? *first == *second : first == second;
}

} // namespace

const Graph& calibratedEntry(const Module& module) {
  const std::optional<BatchSizes> batches = batchSizesOf(module);
  return entryAt(module, batches ? batches->entryOfOne() : 0).graph;
}

Quantised quantise(Module& module, const std::vector<Arrays>& calls, WeightForm form) {
  if (writesState(module) || (module.entries.size() > 1 && !batchSizesOf(module)))
    fail("int8 needs a model with one entry, which writes no state");
  if (calls.empty())
    fail("there is nothing to calibrate on");
  for (const char* pass : {"autodiff", "freeze", "simplify", "fold"})
    runPass(pass, module);
  Graph graph = calibratedEntry(module);
  const std::vector<Node*> layers = quantised::layersOf(graph);
  if (layers.empty())
    fail("the model has no f32 convolution or matmul to multiply in int8; leave out --precision");

  const quantised::Observations observations = observeLayers(graph, calls);
  if (std::ranges::all_of(
          calls, [](const Arrays& inputs) { return std::ranges::all_of(inputs, isUniform); }))
    fail("the calibration data's values are all the same; give realistic inputs");
  const Comparison comparison(graph, calls);
  std::vector choices(layers.size(), Choice::Integer);
  const auto measure = [&] {
    Graph trial = graph;
    quantised::insertLevels(trial, observations, choices);
    HostRun run(std::move(trial));
    return comparison.measure(run, calls.size());
  };
  Quantised result = measure();
  if (result.error > harmlessError) {
    choices = chooseLayers(graph, observations, comparison, result.error);
    result = measure();
  }
  result.layers = layers.size();
  for (size_t layer = 0; layer < layers.size(); ++layer)
    if (choices[layer] == Choice::Float)
      result.floatLayers.push_back(layers[layer]->describe());

  for (Entry& entry : module.entries) {
    if (!std::ranges::equal(quantised::layersOf(entry.graph), layers, haveSameWeights))
      fail("the model's layers differ from one batch size to another; give int8 one size");
    quantised::insertLevels(entry.graph, observations, choices);
  }
  if (form == WeightForm::Parameters)
    quantised::makeTrainable(module);
  else
    runPass("fold", module);
  return result;
}

} // namespace graft
