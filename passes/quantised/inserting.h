#pragma once

#include "compiler/graph.h"

// Quantising a float graph, once `freeze`, `simplify` and `fold` have run.

namespace graft::quantised {

/// The convolutions and matmuls that can be multiplied in integers, in order.
std::vector<Node*> layersOf(Graph& graph);
/// The operands of a layer that are not its weights.
Values activationsOf(const Node& layer);
/// The axis of an activation that may have a scale for each position, if the layer has weights.
std::optional<int64_t> channelAxisOf(const Node& layer);

/// What calibration saw of one activation, for each channel.
struct Observed {
  std::vector<double> low, high, mean;
  double independentValues; ///< Roughly, of each channel.
};
using Observations = std::vector<std::vector<Observed>>; ///< For each layer's activations.

enum class Choice : uint8_t {
  Float,
  Integer,
  /// By one more input of the graph, with a boolean for each layer. True is in integers.
  WhenRun,
};

/// Puts `quantise` and `dequantise` round the operands of each layer that is not to stay in float.
void insertLevels(Graph& graph, const Observations& observations,
                  const std::vector<Choice>& choices);

/// Makes parameters of the weights and biases of such a module's layers, so that they can be tuned.
void makeTrainable(Module& module);

} // namespace graft::quantised
