#include "codegen/cuda/block_stage.h"

#include "codegen/cuda/mapping.h"

#include <numeric>
#include <ranges>

namespace graft::cuda {

std::vector<size_t> BlockStage::axesThat(bool reduce) const {
  std::vector<size_t> axes = stage.axesThat(reduce);
  std::erase_if(axes, [&](size_t axis) {
    return axis >= ownAxes || extentOf(axis) == 1 || axis == stage.orderedAxis;
  });
  return axes;
}

bool follows(const BlockStage& block, const Access& access, const Guard& guard) {
  return std::ranges::all_of(guard.index.terms(), [&](const Affine::Term& term) {
    return term.variable >= block.ownAxes || access.dependsOn(term.variable);
  });
}

bool BlockStage::zerosSuffice() const {
  std::vector<Guard> guards = stage.guards;
  for (size_t axis : axesThat(true))
    guards.push_back({Affine::variable(axis), extentOf(axis)});
  return stage.isContraction() && !hasNonFiniteFactor &&
         std::ranges::all_of(guards, [&](const Guard& guard) {
           return follows(*this, stage.term[0].access, guard) ||
                  follows(*this, stage.term[1].access, guard);
         });
}

bool BlockStage::haloStandsFor(const Guard& guard, const Access& load) const {
  return std::ranges::contains(tiledEdges, guard) && &load == &stage.term[0].access &&
         stage.fill == 0 && zerosSuffice();
}

BlockStage seenFromBlock(const Program& program, const Stage& stage, const Placements& placements,
                         const Ints& tiles, const std::map<size_t, Placements>& windows) {
  BlockStage block{stage, stage.axes.size()};
  for (int64_t count : tiles)
    block.stage.axes.push_back({count, false});
  const auto startOf = [&](const Placement& placement) {
    return placement.dimension
               ? Affine::variable(block.ownAxes + *placement.dimension) * placement.step -
                     placement.behind
               : 0;
  };
  Index whole;
  for (size_t axis = 0; axis < block.ownAxes; ++axis) {
    const Placement& placement = placements[axis];
    block.stage.axes[axis].extent = placement.extent;
    whole.push_back(startOf(placement) + (placement.extent > 1 ? Affine::variable(axis) : 0));
  }

  block.stage.guards.clear();
  for (const Guard& guard : stage.guards)
    block.stage.addGuard(guard.index.substitute(whole), guard.extent);
  if (stage.isContraction())
    for (const auto& [index, dimension] : std::views::zip(
             stage.term[0].access.index, program.buffers[stage.term[0].access.buffer].dimensions))
      if (const Guard edge{index.substitute(whole), dimension.extent};
          std::ranges::contains(block.stage.guards, edge) && !edge.index.isConstant() &&
          edge.index.terms().back().variable >= block.ownAxes)
        block.tiledEdges.push_back(edge);
  for (size_t axis = 0; axis < block.ownAxes; ++axis)
    if (!block.stage.rangeOf(whole[axis]).within(stage.axes[axis].extent))
      (stage.axes[axis].reduces ? block.stage.guards : block.bounds)
          .push_back({whole[axis], stage.axes[axis].extent});
  block.stage.forEachAccess([&](Access& access) {
    const auto window = windows.find(access.buffer);
    for (size_t d = 0; d < access.index.size(); ++d)
      access.index[d] = access.index[d].substitute(whole) -
                        (window != windows.end() ? startOf(window->second[d]) : 0);
  });

  block.hasNonFiniteFactor = std::ranges::any_of(stage.term, [&](const Operation& load) {
    return load.kind == Operation::Kind::Load && program.buffers[load.access.buffer].hasNonFinite;
  });
  const Buffer& target = program.buffers[stage.target.buffer];
  for (size_t d = 0; d < target.dimensions.size(); ++d)
    for (size_t axis = 0; axis < block.ownAxes; ++axis)
      if (const Dimension& dimension = target.dimensions[d];
          stage.target.index[d] == Affine::variable(axis) && dimension.stride == 1 &&
          dimension.extent == stage.axes[axis].extent) {
        block.paddedAxis = axis;
        block.padding = std::gcd(dimension.stored, widestVector);
      }
  return block;
}

} // namespace graft::cuda
