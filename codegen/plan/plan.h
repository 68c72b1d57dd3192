#pragma once

#include "codegen/plan/register_tile.h"
#include "codegen/plan/streams.h"

namespace graft {

class ObjectCache;

/// Stages that advance together, tile by tile, so that what passes between them stays in the cache.
/// A nest becomes one function, and threads share out its tasks.
struct Nest {
  Program program; ///< Only what this nest touches.
  std::vector<VectorForm> forms;
  /// Outermost first. Only the last one slides.
  std::vector<TiledDimension> tiling;
  /// A task is one tile of each dimension outside the strips' level, and this many of that level. A
  /// stage that reduces along it keeps one partial result for each such strip, in its target's last
  /// dimension, so sums do not depend on the number of threads.
  int64_t stripTiles = 1;
  std::vector<Stream> streams;
  int64_t scratchBytes = 0;
  /// For each buffer outside scratch memory, in order: which of the plan's it is.
  std::vector<size_t> arguments;

  int64_t strips() const {
    return tiling.empty() ? 1 : ceilDiv(tiling[stripLevelOf(tiling)].tiles, stripTiles);
  }
  int64_t tasks() const;
};

struct Plan {
  std::vector<Buffer> buffers;
  std::vector<Nest> nests; ///< Each ends before the next begins.
};

/// Chooses vectors, tiles and where each buffer lives, for all of a target's variants at once.
Plan planKernel(Program program, const Target& target, const ObjectCache& cache);

/// Everything that decides a nest's code, and nothing else: equal text means an equal function.
std::string printNest(const Nest& nest, const Variant& variant);

int64_t tasksOf(const std::vector<TiledDimension>& tiling, int64_t strips);
/// Whether a stage's tile is only a part of its reduction.
bool accumulates(const std::vector<TiledDimension>& tiling, size_t stage);

/// How many strips a tiling is shared out in, if its stages keep so many bytes of partial results.
int64_t stripsFor(const std::vector<TiledDimension>& tiling, int64_t partialBytes);
/// Those of one strip.
int64_t partialBytesOf(std::span<const Stage> stages, const std::vector<TiledDimension>& tiling);

/// The box of a stage's whole tiles.
Box boxOf(const Stage& stage, size_t number, const std::vector<TiledDimension>& tiling);

} // namespace graft
