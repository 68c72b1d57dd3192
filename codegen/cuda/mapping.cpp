#include "codegen/cuda/mapping.h"

#include <cmath>

namespace graft::cuda {

double residentBlocks(const Gpu& gpu, int64_t threads, double registers) {
  return std::max(1.0, std::floor(std::min(registersPerMultiprocessor / registers,
                                           real(gpu.threadsPerMultiprocessor)) /
                                  real(threads)));
}

int64_t paddedRun(int64_t extent) {
  return extent <= 2 ? extent : roundUp(extent, extent <= widestVector / 2 ? 4 : widestVector);
}

Ints coveredExtents(const BlockStage& block, const Mapping& mapping) {
  Ints extents;
  for (const Axis& axis : block.stage.axes)
    extents.push_back(axis.extent);
  // Axes that are taken as one run over at the outermost.
  const auto cover = [&](std::span<const size_t> axes, int64_t multiple) {
    int64_t inner = 1;
    for (size_t axis : axes.subspan(1))
      inner *= extents[axis];
    extents[axes[0]] = ceilDiv(roundUp(extents[axes[0]] * inner, multiple), inner);
  };
  const std::span results(mapping.resultAxes), terms(mapping.reductionAxes);
  if (mapping.tensorCores) {
    cover(results.last(1), tileColumns * mapping.columnTiles);
    cover(results.last(mapping.rowAxes + 1).first(mapping.rowAxes), tileRows * mapping.rowTiles);
    extents[terms.back()] = paddedRun(extents[terms.back()]);
    cover(terms, tileDepth);
    return extents;
  }
  if (mapping.width > 1)
    cover(results.last(1), mapping.width);
  if (mapping.height > 1)
    cover(results.last(2).first(1), mapping.height);
  return extents;
}

} // namespace graft::cuda
