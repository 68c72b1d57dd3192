#pragma once

#include <cstdint>
#include <vector>

namespace graft {

/// A block of memory that is needed from one step to another, both included.
struct Lifetime {
  int64_t bytes;
  int64_t first, last;
};

struct MemoryPlan {
  std::vector<int64_t> offsets; ///< One for each block.
  int64_t bytes = 0;
};

/// Places blocks so that those alive at the same step do not overlap.
MemoryPlan planMemory(const std::vector<Lifetime>& blocks, int64_t alignment);

} // namespace graft
