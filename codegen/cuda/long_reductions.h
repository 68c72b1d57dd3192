#pragma once

#include "codegen/cuda/mapping.h"

namespace graft::cuda {

/// A weight gradient, a batch statistic or a deep layer on a small map has too few results to
/// occupy a GPU. Where the cost model gains by it, such a stage stores a partial result for each
/// strip of its terms, and a later stage joins those in a fixed order.
void splitLongReductions(Program& program, const Machine& machine);

} // namespace graft::cuda
