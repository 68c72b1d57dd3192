#pragma once

#include "codegen/plan/tiling.h"

#include <functional>
#include <set>

// What planning a kernel involves on any target. Each target supplies only its costs.

namespace graft {

/// A run of a program's stages, and how to tile it.
struct NestChoice {
  size_t first, end;
  std::vector<TiledDimension> tiling;
  double cycles;
};

/// The division of the stages into runs that takes the fewest cycles, given the best tiling of
/// each.
std::vector<NestChoice> partition(size_t stages,
                                  const std::function<NestChoice(size_t first, size_t end)>& best);

/// The buffers that only the stages from `first` to `end` touch, and so can live in scratch.
std::set<size_t> privateBuffers(const Program& program, size_t first, size_t end);

/// The bytes that an access covers over `extents` of its stage's axes, fetched `run` elements at a
/// time.
double bytesTouched(const Buffer& buffer, const Stage& stage, const Access& access,
                    const Ints& extents, int64_t run);

/// Makes `stage` store its bare reduction once for each of `strips` parts, in its target's last
/// dimension. Returns the stage that joins the parts and does the rest; its axes are the result's
/// axes in order, and then the strips. Partial results are padded to a multiple of `lanes`.
Stage splitReduction(Program& program, Stage& stage, int64_t strips, int64_t lanes);

/// Shrinks each dimension with a period to that period, keeping their order in memory.
void compact(Buffer& buffer);

/// The buffers that `stages` touch, numbered by first use so that equal work looks the same
/// wherever it stands. Rewrites their accesses, and returns each buffer's old number.
std::vector<size_t> renumberBuffers(const std::vector<Stage*>& stages);

} // namespace graft
