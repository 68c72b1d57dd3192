#pragma once

#include "codegen/cuda/mapping.h"

#include <set>

namespace graft::cuda {

/// Assumes that constant factors will be packed to suit it. The `shared` buffers are in shared
/// memory.
Mapping chooseMapping(const Program& program, const BlockStage& block,
                      const std::set<size_t>& shared, int64_t threads, const Machine& machine);

} // namespace graft::cuda
