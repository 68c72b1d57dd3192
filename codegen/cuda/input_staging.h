#pragma once

#include "codegen/cuda/mapping.h"

namespace graft::cuda {

/// Tensor cores would gather a planar picture term by term, once for each window that covers it.
/// This adds a stage that first narrows it, with its channels last.
void stagePlanarFactors(Program& program, DType precision);

} // namespace graft::cuda
