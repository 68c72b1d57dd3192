#pragma once

#include "compiler/rewrite.h"
#include "passes/pipeline.h"

// Each pass is one file behind one function. pipeline.cpp gives their order.

namespace graft {

class Kernels;

/// Replaces each `gradient` op by the graph that computes it.
void differentiate(Graph& graph);

/// Turns each state that no entry writes into a constant.
void freeze(Module& module);

/// Brings every spelling of a computation to one form, with no regions and no repeated work.
void simplify(Graph& graph);
void mergeCommonNodes(Graph& graph);

/// Evaluates constants, and folds batch norms and scales into weights.
void fold(Graph& graph);
/// f(constants) -> constant, unless that would swell the library or lose a weight's levels
Value* evaluateConstants(const Node& node, Rewriter& rewriter);

/// Multiplies in integers where a layer's operands are both dequantised, and turns what is left of
/// `quantise` and `dequantise` into arithmetic.
void lowerQuantised(Graph& graph, const PassOptions& options);

/// Turns each `check_index` into arithmetic, whose verdict goes to the state `indexFaultState`.
void lowerChecks(Module& module);

/// Gives each computed tensor a layout, and adds a `copy` wherever addressing cannot do the job.
/// Afterwards each output and state write has a dense, row-major, computed value of its own, which
/// a write may reshape.
void assignLayouts(Graph& graph, const PassOptions& options);

/// Makes one kernel of each sweep of a training step. What depends on no state, such as a teacher,
/// is left to the other fusions.
void fuseSweeps(Graph& graph, const PassOptions& options);

void fuseEpilogues(Kernels& kernels, const PassOptions& options);
void fuseAttention(Kernels& kernels, const PassOptions& options);
void fuseDepthwisePointwise(Kernels& kernels, const PassOptions& options);
void fuseGating(Kernels& kernels, const PassOptions& options);
void fuseLeftovers(Kernels& kernels, const PassOptions& options);
void fuseAroundLargeTensors(Kernels& kernels, const PassOptions& options);

} // namespace graft
