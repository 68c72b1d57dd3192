#pragma once

#include "codegen/cuda/launch.h"
#include "codegen/plan/partition.h"

#include <set>

namespace graft::cuda {

/// A stage that a launch runs: one of the program's, or one that stands in for it.
struct Member {
  Stage stage;
  size_t tiledLike; ///< Which of the run's stages has the same axes.
  Phase phase = Phase::Once;
  std::optional<size_t> sweptAxis;
};

/// Stages that go into one launch, with what they store for each other alone.
struct Run {
  std::vector<Member> members;
  std::set<size_t> shared;
  int64_t sweepStep = 0, sweeps = 1;

  Placements place(const Member& member, const std::vector<TiledDimension>& tiling) const;
  /// The count of each tile number.
  Ints tiles(const std::vector<TiledDimension>& tiling) const;
  /// For each dimension of each shared buffer, the part that a block holds.
  std::map<size_t, Placements> windows(const Program& program,
                                       const std::vector<TiledDimension>& tiling) const;
  /// Lays out in shared memory the `window` of a buffer.
  Buffer inSharedMemory(const Program& program, size_t number, const Placements& window) const;
};

struct LaunchChoice {
  Run run;
  std::vector<TiledDimension> tiling; ///< A dimension that a stage reduces along is the last.
  int64_t threads;
  double cycles;
};

/// The launches that a model of the GPU finds fastest.
std::vector<LaunchChoice> chooseLaunches(Program& program, const Machine& machine);

} // namespace graft::cuda
