#pragma once

#include "codegen/plan/tiling.h"

#include <set>

namespace graft {

/// A buffer that the cache does not hold, which a nest's tiles read or write one run
/// after another. Each tile fetches the next one's run while it computes, so memory and arithmetic
/// overlap.
struct Stream {
  size_t buffer;
  Ints strides;   ///< How far a run moves with each level's tile number.
  int64_t first;  ///< Where the run of the second tile starts.
  int64_t length; ///< All are in elements.
};

/// None if two tiles' runs would not fit in the cache together.
std::vector<Stream> findStreams(const Program& program, std::span<const Stage> stages,
                                const std::vector<TiledDimension>& tiling, int64_t cacheBytes,
                                const std::set<size_t>& inScratch = {});

} // namespace graft
