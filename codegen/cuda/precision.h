#pragma once

#include "codegen/stages/stage.h"
#include "compiler/graph.h"

#include <unordered_set>

namespace graft::cuda {

/// Decides which single-precision tensors are stored in half precision: weights, and the
/// activations that flow from one layer to the next. Arithmetic stays in single precision, and so
/// do biases, reductions, a softmax's scores, state and the caller's tensors.
class Narrowing {
public:
  explicit Narrowing(DType precision) : precision_(precision) {}

  /// Takes a graph's kernels in order. Refuses weights that the precision cannot hold.
  void apply(const Node& fused, Program& program);

private:
  void narrowWeights(const Node& fused, Program& program) const;

  DType precision_;
  std::unordered_set<const Value*> narrow_;
};

} // namespace graft::cuda
