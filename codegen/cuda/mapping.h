#pragma once

#include "codegen/cuda/block_stage.h"
#include "codegen/target.h"

namespace graft::cuda {

constexpr int64_t warpThreads = 32;
constexpr double registersPerMultiprocessor = 65536;
/// In elements: 16 bytes of halves.
constexpr int64_t widestVector = 8;
/// Of one tensor-core step of a warp.
constexpr int64_t tileRows = 16, tileColumns = 8, tileDepth = 32;

constexpr double real(int64_t count) { return static_cast<double>(count); }

/// When the loads of a stage's value are issued: the sooner, the more registers they take.
enum class Fetch : uint8_t { BeforeSums, BeforeStores, EachRow };

/// How a block's threads share out a stage.
struct Mapping {
  /// Outermost first. Neighbouring threads take neighbouring points of the last result axis, a
  /// vector each.
  std::vector<size_t> resultAxes, reductionAxes;

  // Each thread has its own results: `height` vectors of `width`, along the last two axes.
  int64_t width = 1, height = 1;
  /// Terms that are taken together, as a vector or as a row of a window, along the last reduction
  /// axis.
  int64_t run = 1;
  /// Neighbouring threads that share each result's terms, and add their sums up by shuffles.
  int64_t split = 1;
  /// A pass that lies wholly in the padding is branched round.
  bool skipsPadding = false;

  // Or each warp has a tile on the tensor cores. The last result axis gives its columns, and the
  // `rowAxes` before it, flattened, give its rows.
  bool tensorCores = false;
  size_t rowAxes = 0;
  size_t columnFactor = 1; ///< Which of the term's two loads varies with the column.
  int64_t rowTiles = 1, columnTiles = 1;
  /// A warp keeps its rows in registers for this many tiles of columns.
  int64_t sweep = 1;

  /// Passes of the reduction's loop that are unrolled, or items of a map that a thread takes at
  /// once, so that their loads are in flight together.
  int64_t unroll = 1;
  Fetch fetch = Fetch::EachRow;

  /// Modelled cycles: from start to finish for a block alone, and for which it keeps its
  /// multiprocessor busy.
  double latency = 0, busy = 0;
  double registers = 0; ///< Of each thread, as modelled.

  /// Whether a factor that is shared across a thread's width may be one vector down its height.
  bool loadsDown() const { return run == 1 && (height == 2 || height == 4); }
  /// Whether a constant factor is best stored with its terms together, or with its results.
  bool readsAlongReduction() const { return tensorCores || (width == 1 && (run > 1 || split > 1)); }
};

struct Machine {
  Gpu gpu;
  DType precision;
};

/// How many threads a multiprocessor is asked to hold. With more, the heaviest kernels would spill.
constexpr int64_t residentThreads = 384;

/// How many blocks a multiprocessor has registers and threads for.
double residentBlocks(const Gpu& gpu, int64_t threads, double registers);

/// The last reduction axis, as the tensor cores step through it: in whole vectors, or half of one.
int64_t paddedRun(int64_t extent);

/// For each of the block's axes, how far its variable runs, since the last tile may be ragged.
Ints coveredExtents(const BlockStage& block, const Mapping& mapping);

} // namespace graft::cuda
