#pragma once

#include "codegen/stages/stage.h"
#include "compiler/graph.h"

#include <functional>
#include <unordered_set>

namespace graft {

struct Precision {
  DType dtype;
  bool isForTraining;
};

/// Decides which single-precision tensors are stored in half precision: weights, and the
/// activations that flow from one layer to the next. Arithmetic stays in single precision, and so
/// do biases, reductions, a softmax's scores, state and the caller's tensors.
class Narrowing {
public:
  /// Says which stages multiply in half precision.
  using Choice = std::function<bool(const Program&, const Stage&)>;

  Narrowing(Precision precision, Choice multipliesHalves)
      : precision_(precision.dtype), isForTraining_(precision.isForTraining),
        multipliesHalves_(std::move(multipliesHalves)) {}

  /// Takes a graph's kernels in order. Refuses weights that the precision cannot hold.
  void apply(const Node& fused, Program& program);

private:
  bool isFactor(const Program& program, size_t buffer) const;
  std::set<size_t> activationsOf(const Node& fused, const Program& program) const;
  bool mayNarrow(const Value* result) const;
  void narrowWeights(const Node& fused, Program& program) const;

  DType precision_;
  bool isForTraining_;
  Choice multipliesHalves_;
  std::unordered_set<const Value*> narrow_;
};

} // namespace graft
