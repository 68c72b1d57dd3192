#pragma once

#include "codegen/cuda/mapping.h"

namespace graft::cuda {

/// What it costs to start a launch and to wait for its end.
constexpr double launchCycles = 8000;
/// A launch that takes less may become part of a bundle.
constexpr double smallLaunchCycles = 2 * launchCycles;

/// What every architecture gives a block without being asked, and leaves room for several.
constexpr int64_t mostSharedBytes = 48 << 10;

enum class Phase : uint8_t {
  Once,
  Sweep, ///< Repeated with its neighbours, for each value of the last tile number.
  Last,  ///< Only in the last to finish of the blocks that share a reduction.
};

/// One `__global__` function. Each block computes one tile of every stage, and keeps what passes
/// between them in shared memory.
struct Launch {
  struct Step {
    BlockStage block;
    Mapping mapping;
    Phase phase;
  };

  std::vector<Buffer> buffers;
  std::vector<Step> steps;
  /// The count of each tile number, outermost first; then `sweeps`, if that is more than one.
  Ints grid;
  int64_t sweeps = 1;
  int64_t threads;
  double cycles; ///< As modelled, with `launchCycles`.
  /// With steps in the last phase: one counter for each run of blocks along the grid's last
  /// dimension.
  std::optional<size_t> counters;
  /// For each buffer outside shared memory, in order: which of the program's it is.
  std::vector<size_t> arguments;

  int64_t blocks() const { return elementCount(grid); }
  bool writes(size_t buffer) const;
  int64_t sharedBytes() const;
};

/// Adds to `program` the buffers that the launches need.
std::vector<Launch> planLaunches(Program& program, const Machine& machine);

} // namespace graft::cuda
