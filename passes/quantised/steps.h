#pragma once

#include "passes/term.h"

// The steps of `lowerQuantised`, in order.

namespace graft::quantised {

/// Whether `multiplyInIntegers` may find a layer to take.
bool hasIntegerLayers(const Graph& graph);

/// Makes activations `u8`, or else `i8`, and leaves views, maxima and concats working on levels.
void placeLevels(Graph& graph, bool isSigned);
/// The same levels as the other type of byte, 128 apart.
Value* flipSign(Rewriter& rewriter, Value* levels);

/// Turns each layer whose operands are both levels into a wide convolution or matmul.
void multiplyInIntegers(Graph& graph, bool isSigned);

/// Leaves each `quantise` and `dequantise` a scale of 1, and folds the scales into each other.
void foldScales(Graph& graph);

struct Bounds {
  double low, high;
};
/// What is known of each real value, whatever the graph's inputs.
std::unordered_map<const Value*, Bounds> boundsOf(const Graph& graph);

/// The value of a constant that has one element.
inline std::optional<double> numberOf(const Value* value) {
  const Array* constant = value->constant();
  return constant != nullptr && constant->size() == 1 ? std::optional(constant->reals()[0])
                                                      : std::nullopt;
}

} // namespace graft::quantised
