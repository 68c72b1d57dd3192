#pragma once

#include "codegen/cuda/launch.h"

namespace graft::cuda {

/// A `__global__` function that takes the launch's arguments.
std::string printKernel(const Launch& launch, std::string_view name, const Machine& machine);

/// One line for the launch, and one for each of its stages.
std::string printPlan(const Launch& launch);

} // namespace graft::cuda
