#pragma once

#include "codegen/plan/tiling.h"

// What a tiling loses when threads share its tasks. One plan serves any number of threads.

namespace graft {

/// The part of a stage's work that falls to the busiest thread. The last tile of a dimension may be
/// a short one.
double largestShare(const Stage& stage, size_t number, const std::vector<TiledDimension>& tiling,
                    int64_t strips, int64_t threads);

/// Layers agree to share a tensor out along its outermost dimension, so that each thread finds its
/// part in its own cache. These are the bytes that a tiling reads or writes in any other way.
double bytesCrossingCores(const Program& program, std::span<const Stage> stages,
                          const std::vector<TiledDimension>& tiling,
                          const std::set<size_t>& inScratch);

} // namespace graft
