#include "codegen/cuda/launch.h"

#include "codegen/cuda/launch_search.h"
#include "codegen/plan/packing.h"

namespace graft::cuda {
namespace {

struct PlacedStage {
  Stage stage;
  Placements placements;
  Phase phase;
};

/// Makes a stage that sees only part of its reduction store a partial result. Returns the stage
/// that adds those up, in a fixed order.
PlacedStage splitAcrossBlocks(Program& program, PlacedStage& placed, size_t dimension,
                              int64_t blocks) {
  Placements kept;
  for (size_t axis : placed.stage.axesThat(false))
    kept.push_back(placed.placements[axis]);
  kept.push_back({blocks});
  const Stage finisher = splitReduction(program, placed.stage, blocks, widestVector);
  placed.stage.target.index.back() = placed.stage.addAxis(blocks);
  placed.placements.push_back({1, dimension, 1});
  return {finisher, kept, Phase::Last};
}

/// Stores each constant factor in the order that `mapping` reads it, in whole vectors.
void packWeights(Program& program, Stage& stage, const Mapping& mapping) {
  for (Operation& load : std::span(stage.term).first(stage.isContraction() ? 2 : 0)) {
    const Buffer source = program.buffers[load.access.buffer];
    if (source.place != Buffer::Place::Constant || !isPackable(program, stage, load.access))
      continue;
    const bool alongResults = !mapping.readsAlongReduction() && !mapping.resultAxes.empty() &&
                              load.access.dependsOn(mapping.resultAxes.back());
    std::vector<size_t> order = mapping.resultAxes;
    order.insert(order.end() - (alongResults ? 1 : 0), mapping.reductionAxes.begin(),
                 mapping.reductionAxes.end());
    // Axes that a block sees one point of go outermost.
    for (size_t axis = 0; axis < stage.axes.size(); ++axis)
      if (std::ranges::find(order, axis) == order.end())
        order.insert(order.begin(), axis);
    std::erase_if(order, [&](size_t axis) { return !load.access.dependsOn(axis); });
    if (order.empty())
      continue;

    Type type{source.dtype};
    Access access;
    for (size_t axis : order) {
      type.shape.push_back(stage.axes[axis].extent);
      access.index.push_back(Affine::variable(axis));
    }
    type.layout.multiple =
        type.shape.back() > widestVector / 2 && (alongResults || type.shape.back() >= widestVector)
            ? widestVector
            : 1;
    Buffer packed = Buffer::of(type);
    packed.place = source.place;
    packed.packed = true;
    packed.hasNonFinite = source.hasNonFinite;
    packed.value = packConstant(source, load.access, order, packed);
    access.buffer = program.add(packed);
    load.access = access;
  }
}

Launch build(Program& program, const LaunchChoice& choice, const Machine& machine) {
  const auto& [run, tiling, threads] = choice;
  const Ints tiles = run.tiles(tiling);
  Launch launch{.grid = {tiles.begin(), tiles.begin() + std::ssize(tiling)},
                .sweeps = run.sweeps,
                .threads = threads};
  std::vector<PlacedStage> stages, finishers;
  for (const Member& member : run.members) {
    stages.push_back({member.stage, run.place(member, tiling), member.phase});
    if (!tiling.empty() && tiling.back().spans[member.tiledLike].reduces)
      finishers.push_back(
          splitAcrossBlocks(program, stages.back(), tiling.size() - 1, tiling.back().tiles));
  }
  stages.insert(stages.end(), finishers.begin(), finishers.end());

  const std::map<size_t, Placements> windows = run.windows(program, tiling);
  for (const auto& [buffer, window] : windows)
    program.buffers[buffer] = inSharedMemory(program.buffers[buffer], window);
  for (auto& [stage, placements, phase] : stages) {
    const Mapping mapping = chooseMapping(
        program, seenFromBlock(program, stage, placements, tiles, windows), threads, machine);
    packWeights(program, stage, mapping);
    launch.steps.push_back(
        {seenFromBlock(program, stage, placements, tiles, windows), mapping, phase});
  }

  std::vector<Stage*> seen;
  seen.reserve(launch.steps.size());
  for (Launch::Step& step : launch.steps)
    seen.push_back(&step.block.stage);
  std::vector<size_t> numbers = renumberBuffers(seen);
  if (!finishers.empty()) {
    Buffer counters = Buffer::of({DType::U32, {launch.blocks() / launch.grid.back()}});
    counters.place = Buffer::Place::Counters;
    launch.counters = numbers.size();
    numbers.push_back(program.add(counters));
  }
  for (size_t number : numbers) {
    launch.buffers.push_back(program.buffers[number]);
    if (program.buffers[number].place != Buffer::Place::Scratch)
      launch.arguments.push_back(number);
  }
  return launch;
}

} // namespace

std::vector<Launch> planLaunches(Program& program, const Machine& machine) {
  std::vector<Launch> launches;
  for (const LaunchChoice& choice : chooseLaunches(program, machine))
    launches.push_back(build(program, choice, machine));
  return launches;
}

} // namespace graft::cuda
