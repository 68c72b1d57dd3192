#include "codegen/cuda/input_staging.h"

#include "codegen/cuda/weight_packing.h"
#include "codegen/stages/indices.h"

namespace graft::cuda {
namespace {

/// The dimension of the first factor that a dense convolution sums over, if it is not contiguous.
std::optional<int64_t> planarChannels(const Program& program, const Stage& stage) {
  if (!multipliesByConstant(program.buffers, stage) || stage.guards.empty() ||
      stage.term[0].access.lookup)
    return std::nullopt;
  const Access& load = stage.term[0].access;
  const Buffer& source = program.buffers[load.buffer];
  for (size_t axis : stage.axesThat(true))
    for (size_t d = 0; d < load.index.size(); ++d)
      if (load.index[d] == Affine::variable(axis) && source.dimensions[d].stride > 1 &&
          source.dimensions[d].extent == stage.axes[axis].extent && source.dtype == DType::F32 &&
          source.place == Buffer::Place::Operand)
        return d;
  return std::nullopt;
}

} // namespace

void stagePlanarFactors(Program& program, DType precision) {
  for (auto stage = program.stages.begin(); stage != program.stages.end(); ++stage) {
    const std::optional<int64_t> channels = planarChannels(program, *stage);
    if (!channels)
      continue;
    Access& load = stage->term[0].access;
    Type type{precision};
    for (const Dimension& dimension : program.buffers[load.buffer].dimensions)
      type.shape.push_back(dimension.extent);
    // Through a reshape, an index may run past its dimension.
    if (!std::ranges::all_of(firstAxes(type.rank()), [&](int64_t d) {
          return staysWithin(*stage, load.index[d], type.shape[d]);
        }))
      continue;
    type.layout.order = firstAxes(type.rank());
    std::erase(type.layout.order, *channels);
    type.layout.order.push_back(*channels);
    type.layout.multiple = std::min(paddedRun(type.shape[*channels]), widestVector);

    Stage copy;
    const Index index = copy.addAxes(type.shape);
    const size_t source = std::exchange(load.buffer, program.add(Buffer::of(type)));
    stage = program.stages.insert(
                stage, copyStage(copy.axes, DType::F32, {source, index}, {load.buffer, index})) +
            1;
  }
}

} // namespace graft::cuda
