#include "codegen/cuda/launch.h"

#include "codegen/cuda/guards.h"
#include "codegen/cuda/input_staging.h"
#include "codegen/cuda/launch_search.h"
#include "codegen/cuda/long_reductions.h"
#include "codegen/cuda/mapping_search.h"
#include "codegen/cuda/weight_packing.h"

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

void zeroHalos(Launch& launch) {
  for (const Launch::Step& reader : launch.steps)
    for (const Guard& edge : reader.block.tiledEdges)
      if (const Access& load = reader.block.stage.term[0].access;
          launch.buffers[load.buffer].place == Buffer::Place::Scratch &&
          reader.block.haloStandsFor(edge, load))
        for (Launch::Step& writer : launch.steps)
          writer.block.storesZerosOutside |= writer.block.stage.target.buffer == load.buffer;
}

/// Lengthens shared buffers a little, where loads for a ragged tile then need no test.
void leaveRoomForSpareResults(Launch& launch) {
  constexpr int64_t mostSpareBytes = 2048;
  for (const Launch::Step& step : launch.steps)
    for (const Access* load : step.block.stage.loads()) {
      Buffer& buffer = launch.buffers[load->buffer];
      const int64_t reached =
                        Guards(launch.buffers, step.block, step.mapping).elementsReached(*load),
                    spare = roundUp(reached, 2 * widestVector) - buffer.elements;
      if (buffer.place == Buffer::Place::Scratch && spare > 0 &&
          spare * byteWidth(buffer.dtype) <=
              std::min(mostSpareBytes, mostSharedBytes - launch.sharedBytes()))
        buffer.elements += spare;
    }
}

Launch build(Program& program, const LaunchChoice& choice, const Machine& machine) {
  const auto& [run, tiling, threads, cycles] = choice;
  const Ints tiles = run.tiles(tiling);
  Launch launch{.grid = {tiles.begin(), tiles.begin() + std::ssize(tiling)},
                .sweeps = run.sweeps,
                .threads = threads,
                .cycles = cycles};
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
    program.buffers[buffer] = run.inSharedMemory(program, buffer, window);
  for (auto& [stage, placements, phase] : stages) {
    const Mapping mapping =
        chooseMapping(program, seenFromBlock(program, stage, placements, tiles, windows),
                      run.shared, threads, machine);
    packConstants(program, stage, mapping);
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
  zeroHalos(launch);
  leaveRoomForSpareResults(launch);
  return launch;
}

} // namespace

bool Launch::writes(size_t buffer) const {
  return buffer == counters || std::ranges::any_of(steps, [&](const Step& step) {
           return step.block.stage.target.buffer == buffer;
         });
}

int64_t Launch::sharedBytes() const {
  int64_t bytes = 0;
  for (const Buffer& buffer : buffers)
    bytes += buffer.place == Buffer::Place::Scratch ? buffer.bytes() : 0;
  return bytes;
}

std::vector<Launch> planLaunches(Program& program, const Machine& machine) {
  // Tensor cores take their factors along the reduction.
  if (machine.precision == DType::F32)
    packParameters(program);
  else
    stagePlanarFactors(program, machine.precision);
  splitLongReductions(program, machine);
  std::vector<Launch> launches;
  for (const LaunchChoice& choice : chooseLaunches(program, machine))
    launches.push_back(build(program, choice, machine));
  return launches;
}

} // namespace graft::cuda
